// Keeps the page fresh by fetching it again and swapping the parts marked data-live.
"use strict";
{
  const seconds = Math.min(Math.max(Number(document.body.dataset.interval), 2), 10);
  const localTime = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
  let latest = 0;

  const localize = (page) => {
    for (const time of page.querySelectorAll("time")) {
      time.textContent = localTime.format(new Date(time.dateTime));
    }
  };

  const refresh = async () => {
    const request = ++latest;
    let page = null;
    try {
      const response = await fetch(location.href, { cache: "no-store", signal: AbortSignal.timeout(10000) });
      if (response.ok) page = new DOMParser().parseFromString(await response.text(), "text/html");
    } catch {
      // Shown below, as "Not updating".
    }
    if (request !== latest) return;
    document.getElementById("stale").hidden = page !== null;
    if (!page) return;

    localize(page);
    const focused = document.activeElement;
    for (const part of document.querySelectorAll("[data-live]")) {
      const fresh = page.getElementById(part.id);
      const selection = getSelection();
      const isSelected = !selection.isCollapsed && part.contains(selection.anchorNode);
      if (fresh && !isSelected && fresh.innerHTML !== part.innerHTML) part.replaceChildren(...fresh.childNodes);
    }
    if (!focused.isConnected) document.getElementById(focused.id)?.focus({ preventScroll: true });
    dispatchEvent(new Event("refreshed"));
  };

  const filters = document.querySelector(".filters");
  let typing;
  const filter = (event) => {
    event.preventDefault();
    clearTimeout(typing);
    typing = setTimeout(() => {
      history.replaceState(null, "", "?" + new URLSearchParams(new FormData(filters)));
      refresh();
    }, 150);
  };
  filters?.addEventListener("input", filter);
  filters?.addEventListener("submit", filter);

  localize(document);
  setInterval(() => document.hidden || refresh(), seconds * 1000);
  document.addEventListener("visibilitychange", () => document.hidden || refresh());
}
