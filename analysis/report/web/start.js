// Draws the page once all scripts have added their sections, and keeps it up to date.

// The theme follows the system's until the reader picks one, which is then kept for all pages.
const THEME_KEY = "pwrwrap-theme";
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

// A browser may deny a local file its storage.
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

function setTheme(theme) {
  const other = theme === "dark" ? "light" : "dark";
  document.documentElement.dataset.theme = theme;
  document.getElementById("theme").textContent = capitalised(other);
  document.getElementById("theme").onclick = () => {
    withStorage((storage) => storage.setItem(THEME_KEY, other));
    setTheme(other);
  };
}

function restoreTheme() {
  setTheme(
    withStorage((storage) => storage.getItem(THEME_KEY)) ??
      (systemIsDark.matches ? "dark" : "light"),
  );
}

function widthOfMain() {
  return main.clientWidth - 2 * parseFloat(getComputedStyle(main).paddingLeft);
}

function changeMedium(change) {
  Object.assign(medium, change);
  redraw(parts);
}

function followAddress() {
  const { picks, sectionId } = readAddress();
  redraw(adopt(picks));
  showSection(sectionId);
}

function start() {
  restoreTheme();
  addSections();
  const { picks, sectionId } = readAddress();
  adopt(picks);
  changeMedium({ width: widthOfMain() });
  showSection(sectionId);
  systemIsDark.addEventListener("change", restoreTheme);
  addEventListener("hashchange", followAddress);
  addEventListener("beforeprint", () => changeMedium({ isPrint: true }));
  addEventListener("afterprint", () => changeMedium({ isPrint: false }));
  addEventListener("resize", () => {
    if (!medium.isPrint && widthOfMain() !== medium.width) changeMedium({ width: widthOfMain() });
  });
}

start();
