// The switch between light and dark. It loads before the page is drawn, so that a saved theme does not flash.
"use strict";
{
  const root = document.documentElement;
  const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
  const otherTheme = () => {
    const isDark = root.dataset.theme ? root.dataset.theme === "dark" : systemIsDark.matches;
    return isDark ? "light" : "dark";
  };

  addEventListener("DOMContentLoaded", () => {
    const button = document.getElementById("theme");
    const announce = () => {
      button.title = button.ariaLabel = otherTheme() === "dark" ? "Dark theme" : "Light theme";
      dispatchEvent(new Event("themechange"));
    };
    button.addEventListener("click", () => {
      root.dataset.theme = otherTheme();
      announce();
      localStorage.theme = root.dataset.theme;
    });
    systemIsDark.addEventListener("change", announce);
    button.hidden = false;
    announce();
  });

  // This comes last because a browser that blocks storage throws here.
  if (localStorage.theme) root.dataset.theme = localStorage.theme;
}
