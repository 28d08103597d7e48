import { useLayoutEffect, useState } from "preact/hooks";

export type Theme = "light" | "dark";

const STORAGE_KEY = "contrail-theme";

/** Storage throws where the browser forbids it; a choice then lasts as long as the page. */
function withStorage<T>(access: (storage: Storage) => T): T | undefined {
  try {
    return access(localStorage);
  } catch {
    return undefined;
  }
}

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
