// Loaded before the page is drawn, so that a saved theme does not flash.
"use strict";
{
  const root = document.documentElement;
  const isDark = () =>
    root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;

  if (localStorage.theme) root.dataset.theme = localStorage.theme;

  addEventListener("DOMContentLoaded", () => {
    const button = document.getElementById("theme");
    const label = () => (button.textContent = isDark() ? "Light theme" : "Dark theme");
    button.hidden = false;
    button.addEventListener("click", () => {
      localStorage.theme = root.dataset.theme = isDark() ? "light" : "dark";
      label();
      dispatchEvent(new Event("themechange"));
    });
    label();
  });
}
