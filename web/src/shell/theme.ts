import { useLayoutEffect, useState } from "preact/hooks";
import { withStorage } from "./storage";

export type Theme = "light" | "dark";

const STORAGE_KEY = "contrail-theme";

/** The system's theme, unless the user switched away from it. */
export function useTheme(): [Theme, () => void] {
  const [media] = useState(() => matchMedia("(prefers-color-scheme: dark)"));
  const [systemIsDark, setSystemIsDark] = useState(media.matches);
  const [choice, setChoice] = useState(() => withStorage((storage) => storage.getItem(STORAGE_KEY)));
  const system = systemIsDark ? "dark" : "light";
  const theme = choice === "light" || choice === "dark" ? choice : system;

  useLayoutEffect(() => {
    media.onchange = () => setSystemIsDark(media.matches);
    document.documentElement.dataset.theme = theme;
  }, [media, theme]);

  const toggle = () => {
    const other = theme === "dark" ? "light" : "dark";
    const next = other === system ? "system" : other;
    setChoice(next);
    withStorage((storage) => storage.setItem(STORAGE_KEY, next));
  };
  return [theme, toggle];
}
