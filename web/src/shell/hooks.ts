import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { messageOf } from "../api/http";
import { formatRoute, parseRoute, type Route } from "./route";

/** Browsers limit how often a page may rewrite its URL. */
const URL_DELAY_MS = 150;

export interface Navigation {
  /** Adds an entry to the history. */
  readonly push: (route: Route) => void;
  /** Changes the present entry; cheap enough for every frame. */
  readonly replace: (route: Route) => void;
}

export function useRoute(): [Route, Navigation] {
  const [route, setRoute] = useState(() => parseRoute(location.hash));
  const timer = useRef<number>();

  useLayoutEffect(() => {
    const read = () => {
      clearTimeout(timer.current);
      setRoute(parseRoute(location.hash));
    };
    addEventListener("popstate", read);
    return () => removeEventListener("popstate", read);
  }, []);

  const go = (next: Route) => {
    clearTimeout(timer.current);
    setRoute(next);
  };
  const push = (next: Route) => {
    go(next);
    history.pushState(null, "", formatRoute(next));
  };
  const replace = (next: Route) => {
    go(next);
    timer.current = setTimeout(() => history.replaceState(null, "", formatRoute(next)), URL_DELAY_MS);
  };
  return [route, { push, replace }];
}

export interface Request<T> {
  readonly value?: T;
  readonly error?: string;
  readonly reload: () => void;
}

/** Runs `load`, and again whenever it changes. A reload keeps the old value until the new one is there. */
export function useRequest<T>(load: (signal: AbortSignal) => Promise<T>): Request<T> {
  const [attempt, setAttempt] = useState(0);
  const [result, setResult] = useState<{ load: typeof load; value?: T; error?: string }>();

  useEffect(() => {
    const abort = new AbortController();
    load(abort.signal).then(
      (value) => abort.signal.aborted || setResult({ load, value }),
      (error) => abort.signal.aborted || setResult({ load, error: messageOf(error) }),
    );
    return () => abort.abort();
  }, [load, attempt]);

  return useMemo(() => {
    const { value, error } = result?.load === load ? result : {};
    return { value, error, reload: () => setAttempt((count) => count + 1) };
  }, [load, result]);
}

/** The newest `value`, for listeners that are attached once. */
export function useLatest<T>(value: T): { readonly current: T } {
  const ref = useRef(value);
  ref.current = value;
  return ref;
}
