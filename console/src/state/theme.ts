import { Cell } from "./cell";

type Theme = "light" | "dark";

const KEY = "ptyard.theme";
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const system = (): Theme => (prefersDark.matches ? "dark" : "light");

export const theme = new Cell(system());

function apply() {
  const chosen = localStorage.getItem(KEY);
  theme.set(chosen === "light" || chosen === "dark" ? chosen : system());
  document.documentElement.dataset.theme = theme.value;
}

export function followTheme(): void {
  prefersDark.addEventListener("change", apply);
  apply();
}

/** Choosing the system's own theme goes back to following the system. */
export function toggleTheme(): void {
  const next = theme.value === "dark" ? "light" : "dark";
  if (next === system()) localStorage.removeItem(KEY);
  else localStorage.setItem(KEY, next);
  apply();
}
