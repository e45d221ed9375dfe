// Shows how old the page's data is, and greys the page out when that is too old.
//
// This runs on a timer of its own, so that it does not depend on any request ever ending.

const label = document.getElementById("freshness");
const pageData = () => document.getElementById("content").dataset;

// The wall clock can be set back, and the monotonic one may stop while the device sleeps.
// So both are read, and the one that shows more time passed is believed.
export const readClocks = () => ({ wall: Date.now(), monotonic: performance.now() });
const secondsSince = (then) => Math.max(Date.now() - then.wall, performance.now() - then.monotonic) / 1000;

// A reply may have been held up on its way, so its age counts from when it was asked for.
let askedAt = { wall: Date.now() - performance.now(), monotonic: 0 };
let lastRequestFailed = false;

function describeAge(seconds) {
  if (seconds < 120) return `${Math.floor(seconds)} s`;
  if (seconds < 2 * 3600) return `${Math.floor(seconds / 60)} min`;
  if (seconds < 2 * 86400) return `${Math.floor(seconds / 3600)} h`;
  return `${Math.floor(seconds / 86400)} days`;
}

function show() {
  const { checkAge, longestCheckAge, refreshSeconds } = pageData();
  const pageAge = secondsSince(askedAt);
  const hasChecks = checkAge !== undefined;
  const dataAge = pageAge + Number(checkAge ?? 0);

  const lostContact = pageAge > 3 * Number(refreshSeconds) + 2;
  const checksStopped = hasChecks && Number(checkAge) > Number(longestCheckAge);
  const isStale = lostContact || checksStopped;

  const age = hasChecks ? `${describeAge(dataAge)} ago` : "never";
  if (isStale) label.textContent = `Out of date · checked ${age}`;
  else if (lastRequestFailed) label.textContent = `Reconnecting · checked ${age}`;
  else label.textContent = `Checked ${age}`;
  label.classList.toggle("warn", isStale || lastRequestFailed);
  document.documentElement.classList.toggle("stale", isStale);
}

export function noteReply(clocksWhenAsked) {
  askedAt = clocksWhenAsked;
  lastRequestFailed = false;
  show();
}

export function noteFailure() {
  lastRequestFailed = true;
  show();
}

show();
setInterval(show, 1000);
addEventListener("pageshow", show);
document.addEventListener("visibilitychange", show);
