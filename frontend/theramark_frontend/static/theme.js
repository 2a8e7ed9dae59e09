// A classic script in the head, so that the chosen theme is set before the first paint.
const root = document.documentElement;
root.style.colorScheme = localStorage.getItem("theme") ?? "";

document.addEventListener("click", (event) => {
  if (event.target.id !== "theme") return;
  const systemIsDark = matchMedia("(prefers-color-scheme: dark)").matches;
  const isDark = root.style.colorScheme ? root.style.colorScheme === "dark" : systemIsDark;
  root.style.colorScheme = isDark ? "light" : "dark";
  localStorage.setItem("theme", root.style.colorScheme);
  document.dispatchEvent(new Event("theme"));
});
