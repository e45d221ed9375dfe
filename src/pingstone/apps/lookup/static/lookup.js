// Comforts for the look-up page, which works without them: copy buttons and a word while waiting.
"use strict";
{
  const progress = document.getElementById("progress");
  document.querySelector("form").addEventListener("submit", () => {
    progress.textContent = "Checking…";
  });
  // Back can restore the page just as it was left.
  addEventListener("pageshow", () => {
    progress.textContent = "";
  });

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

  for (const time of document.querySelectorAll("time")) {
    time.textContent = new Date(time.dateTime).toLocaleString();
  }
}
