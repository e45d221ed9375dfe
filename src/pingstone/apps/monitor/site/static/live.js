// Keeps the page current, and moves between its views without loading it anew.
//
// The URL is the only state. Each update fetches the page at that URL, and Idiomorph changes just
// the nodes that differ. That keeps the focus, the selection and the scroll position.

import { noteFailure, noteReply, readClocks } from "./freshness.js";

const REQUEST_TIMEOUT_MS = 30_000;
const TYPING_DELAY_MS = 150;
const TYPING_PAUSE_MS = 1500;
const LONGEST_CLICK_MS = 1000;
const COPIED_SHOWN_MS = 2000;

const content = document.getElementById("content");
const localTime = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const utcDate = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeZone: "UTC" });
const zone = localTime.resolvedOptions().timeZone;

let request = null;
let refreshTimer;
let clickEnded = Promise.resolve();

function localizeTimes(root) {
  for (const time of root.querySelectorAll("time")) {
    const format = time.dateTime.includes("T") ? localTime : utcDate;
    time.textContent = format.format(new Date(time.dateTime));
  }
}

// Behind a reverse proxy, only the browser knows the site's real address.
function correctSiteUrl(root) {
  const embed = root.querySelector("[data-site-url]");
  const siteUrl = document.querySelector(".brand").href;
  for (const code of embed?.querySelectorAll("code") ?? []) {
    code.textContent = code.textContent.replaceAll(embed.dataset.siteUrl, () => siteUrl);
  }
}

function morphInto(page, keepTyping) {
  localizeTimes(page);
  correctSiteUrl(page);
  Idiomorph.morph(content, page.getElementById("content"), {
    callbacks: {
      // A script owns what is inside an element marked `data-keep`.
      beforeNodeMorphed: (node) => !node.hasAttribute?.("data-keep"),
      // The reader owns what they have unfolded, and what they are typing.
      beforeAttributeUpdated: (name, node) => {
        const isBeingTyped = keepTyping && name === "value" && node === document.activeElement;
        return name !== "open" && !isBeingTyped;
      },
    },
  });
  dispatchEvent(new Event("refreshed"));
}

// The monitor's error page says why it has no page to give. The next update hides this again.
function showRefusal(errorPage) {
  const reason = errorPage.querySelector(".error .sentence")?.textContent;
  Object.assign(document.getElementById("refusal"), { textContent: reason ?? "", hidden: !reason });
}

// The next refresh is timed from the end of this one, so a slow reply is shown and not overtaken.
async function refresh({ keepTyping = true } = {}) {
  clearTimeout(refreshTimer);
  request?.abort();
  const thisRequest = (request = new AbortController());
  const askedAt = readClocks();
  try {
    const response = await fetch(location.href, {
      headers: { "Time-Zone": zone },
      signal: AbortSignal.any([thisRequest.signal, AbortSignal.timeout(REQUEST_TIMEOUT_MS)]),
    });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    await clickEnded;
    if (thisRequest !== request) return;
    if (response.ok) {
      morphInto(page, keepTyping);
      noteReply(askedAt);
    } else if (response.status < 500 && page.querySelector(".error")) {
      location.reload(); // The server has left the list, say, and its error page explains that.
    } else {
      showRefusal(page);
      noteFailure();
    }
  } catch {
    if (thisRequest !== request) return;
    noteFailure();
  }
  scheduleRefresh();
}

function scheduleRefresh() {
  refreshTimer = setTimeout(() => document.hidden || refresh(), content.dataset.refreshSeconds * 1000);
}

// Go to this page with other parameters. Each name has a list of values, which may be empty.
export function navigate(changes, { replace = false } = {}) {
  const url = new URL(location.href);
  for (const [name, values] of Object.entries(changes)) {
    url.searchParams.delete(name);
    for (const value of values) url.searchParams.append(name, value);
  }
  url.hash = "";
  visit(url, replace);
}

function visit(url, replace) {
  if (replace || url.href === location.href) history.replaceState(null, "", url);
  else history.pushState(null, "", url);
  refresh();
}

// Links marked `data-in-place` change a part of the page, so the view stays where it is.
content.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-in-place]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const url = new URL(link.getAttribute("href"), location.href);
  url.hash = "";
  visit(url, false);
});

// Only a site on HTTPS or on localhost has `navigator.clipboard`. Elsewhere the selection is copied.
content.addEventListener("click", async ({ target: button }) => {
  if (!button.matches(".copy")) return;
  const source = button.previousElementSibling;
  getSelection().selectAllChildren(source);
  const copying = navigator.clipboard?.writeText(source.textContent).then(() => true, () => false);
  const isCopied = (await copying) || document.execCommand("copy");
  if (isCopied) getSelection().removeAllRanges();
  button.textContent = isCopied ? "Copied" : "Selected";
  setTimeout(() => (button.textContent = "Copy"), COPIED_SHOWN_MS);
});

// Forms marked `data-live` apply as they change. A burst of typing is one step for Back.
let typingTimer;
let lastTypedAt = -Infinity;

function applyForm(form, isTyping) {
  const fields = new FormData(form);
  const changes = { page: [] };
  for (const { name } of form.querySelectorAll("[name]")) changes[name] = fields.getAll(name).filter(Boolean);
  navigate(changes, { replace: isTyping && performance.now() - lastTypedAt < TYPING_PAUSE_MS });
  lastTypedAt = isTyping ? performance.now() : -Infinity;
}

for (const type of ["input", "submit"]) {
  content.addEventListener(type, (event) => {
    const form = event.target.closest("form[data-live]");
    if (!form) return;
    event.preventDefault();
    clearTimeout(typingTimer);
    if (event.target.type === "search") typingTimer = setTimeout(applyForm, TYPING_DELAY_MS, form, true);
    else applyForm(form, false);
  });
}

// A row that moved between the press and the release would lose its click, so updates wait.
addEventListener("pointerdown", () => {
  clickEnded = new Promise((resolve) => {
    addEventListener("pointerup", () => setTimeout(resolve), { once: true });
    setTimeout(resolve, LONGEST_CLICK_MS);
  });
});

addEventListener("popstate", () => {
  clearTimeout(typingTimer);
  lastTypedAt = -Infinity;
  refresh({ keepTyping: false });
});
addEventListener("pageshow", (event) => event.persisted && refresh());
document.addEventListener("visibilitychange", () => document.hidden || refresh());

localizeTimes(document);
correctSiteUrl(document);
// The first load could not say which time zone the reader is in.
if (document.querySelector(`[data-zone]:not([data-zone="${zone}"])`)) refresh();
else scheduleRefresh();
