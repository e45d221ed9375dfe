// Comforts for the look-up page, which works without them: copying, waiting, and the answer's age.
"use strict";
{
  for (const area of document.querySelectorAll("[data-wait]")) {
    const status = area.querySelector("[role=status]");
    area.addEventListener(area.matches("form") ? "submit" : "click", (event) => {
      const opensElsewhere = event.ctrlKey || event.metaKey || event.shiftKey;
      if (event.target.matches("form, a") && !event.defaultPrevented && !opensElsewhere) {
        status.textContent = area.dataset.wait;
      }
    });
    addEventListener("pageshow", (event) => event.persisted && (status.textContent = ""));
  }
  // Back can restore the page just as it was left, with the next address typed above this answer.
  addEventListener("pageshow", (event) => event.persisted && document.forms[0].reset());

  for (const button of document.querySelectorAll("[data-copy]")) {
    const field = document.getElementById(button.dataset.copy);
    field.addEventListener("focus", () => field.select());
    button.addEventListener("click", async () => {
      await navigator.clipboard.writeText(field.value);
      button.textContent = "Copied";
      setTimeout(() => (button.textContent = "Copy"), 1500);
    });
    // Browsers offer the clipboard only over HTTPS and on localhost.
    button.hidden = !navigator.clipboard;
  }

  const age = document.getElementById("age");
  const again = document.getElementById("again");
  if (age) {
    // The reader's clock may be wrong, so the age is counted on from what the service said.
    const checkedAt = Date.now() - age.dataset.seconds * 1000;
    const units = [[3600, "h"], [60, "min"], [1, "s"]];
    const tick = () => {
      const seconds = Math.floor((Date.now() - checkedAt) / 1000);
      const [size, unit] = units.find(([size]) => seconds >= size) ?? [];
      age.textContent = unit ? `Checked ${Math.floor(seconds / size)} ${unit} ago` : "Checked just now";
      const wait = again.dataset.after - seconds;
      again.textContent = wait > 0 ? `Check again in ${wait} s` : "Check again";
      again.setAttribute("aria-disabled", wait > 0);
    };
    again.addEventListener("click", (event) => again.matches("[aria-disabled=true]") && event.preventDefault());
    setInterval(tick, 1000);
    tick();
  }
}
