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
  const [url] = useState(() => {
    let timer: number | undefined;
    let pending: Route | undefined;
    const drop = () => {
      clearTimeout(timer);
      pending = undefined;
    };
    const write = () => {
      if (pending) history.replaceState(null, "", formatRoute(pending));
      drop();
    };
    const writeSoon = (next: Route) => {
      drop();
      pending = next;
      timer = setTimeout(write, URL_DELAY_MS);
    };
    return { drop, write, writeSoon };
  });

  useLayoutEffect(() => {
    const read = () => {
      url.drop();
      setRoute(parseRoute(location.hash));
    };
    // A link is about to leave this entry of the history, which Back must find up to date.
    const beforeLink = ({ target }: Event) => target instanceof Element && target.closest("a") && url.write();
    addEventListener("popstate", read);
    addEventListener("click", beforeLink, true);
    return () => {
      removeEventListener("popstate", read);
      removeEventListener("click", beforeLink, true);
    };
  }, [url]);

  const push = (next: Route) => {
    url.write();
    setRoute(next);
    history.pushState(null, "", formatRoute(next));
  };
  const replace = (next: Route) => {
    setRoute(next);
    url.writeSoon(next);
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
