// A search over all the chosen hosts: how many slices match, and the way from one to the next.
import { useCallback, useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../../api/http";
import { fetchMatch, type Direction, type Found } from "../../api/selection";
import { useLatest } from "../../shell/hooks";
import type { Span } from "../../time";
import type { HostStore } from "../hosts";
import type { Slice } from "../model";
import { search, type Cursor } from "../search";
import { eventKey } from "../url";

const TYPING_PAUSE_MS = 150;

export interface Search {
  readonly count: number | undefined;
  /** Of the selected slice among the matches. */
  readonly index: number | undefined;
  readonly error: string | undefined;
  readonly retry: () => void;
  /** From the selected slice, or else from the edge of the view. */
  readonly step: (direction: Direction) => void;
}

export function useSearch(
  run: string,
  store: HostStore,
  text: string,
  selected: Slice | undefined,
  view: Span,
  onFound: (slice: Slice) => void,
): Search {
  const find = useCallback(
    async (direction: Direction, from: Cursor | undefined, signal: AbortSignal) => {
      const hosts = (await store.openAll()).map(({ name }) => name);
      return search(
        hosts,
        async (host, direction, from) => fetchMatch(run, await store.open(host), { text, direction, from }, signal),
        direction,
        from,
      );
    },
    [run, store, text],
  );

  const [answer, setAnswer] = useState<{ text: string; found: Found }>();
  const [failure, setFailure] = useState<{ text: string; error: string; direction?: Direction }>();
  const found = answer?.text === text ? answer.found : undefined;
  const key = selected && eventKey(selected);
  const index = found?.match && eventKey(found.match.slice) === key ? found.match.index : undefined;
  const cursor: { current: Slice | undefined } = useLatest(selected);
  const latest = useLatest({ text, index, onFound });

  // Asked from just before the selected slice, the answer also tells whether that is a match, and which.
  const [attempt, setAttempt] = useState(0);
  useLayoutEffect(() => {
    if (!text || latest.current.index !== undefined) return undefined;
    const abort = new AbortController();
    const timer = setTimeout(() => {
      find("next", cursor.current && { ...cursor.current, id: cursor.current.id - 1 }, abort.signal).then(
        (found) => abort.signal.aborted || setAnswer({ text, found }),
        (error) => abort.signal.aborted || setFailure({ text, error: messageOf(error) }),
      );
    }, TYPING_PAUSE_MS);
    return () => {
      clearTimeout(timer);
      abort.abort();
    };
  }, [text, key, attempt, find, cursor, latest]);

  // Steps wait for each other, so none is lost when they come faster than their answers.
  const queue = useRef({ last: Promise.resolve(), abort: new AbortController() });
  useEffect(() => () => queue.current.abort.abort(), []);
  const step = (direction: Direction) => {
    const { last, abort } = queue.current;
    if (!text) return;
    setFailure(undefined);
    queue.current.last = last
      .then(async () => {
        const edge = { host: "", id: 0, startPs: direction === "next" ? view.startPs : view.endPs };
        const found = await find(direction, cursor.current ?? edge, abort.signal);
        if (latest.current.text !== text) return;
        setAnswer({ text, found });
        if (found.match) latest.current.onFound((cursor.current = found.match.slice));
      })
      .catch((error) => setFailure({ text, direction, error: messageOf(error) }));
  };

  const retry = () => {
    setFailure(undefined);
    if (failure?.direction) step(failure.direction);
    else setAttempt(attempt + 1);
  };
  return { count: found?.count, index, error: failure?.text === text ? failure.error : undefined, retry, step };
}
