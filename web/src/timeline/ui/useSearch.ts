// A search over all the chosen hosts: how many slices match, and the way from one to the next.
import { useCallback, useEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../../api/http";
import { fetchMatch, type Direction } from "../../api/selection";
import { useLatest, useRequest } from "../../shell/hooks";
import type { HostStore } from "../hosts";
import type { Slice } from "../model";
import { search } from "../search";
import { eventKey } from "../url";

const TYPING_PAUSE_MS = 150;

export interface Search {
  readonly count: number | undefined;
  /** Of the selected slice among the matches. */
  readonly index: number | undefined;
  readonly error: string | undefined;
  readonly retry: () => void;
  readonly step: (direction: Direction) => void;
}

export function useSearch(
  run: string,
  store: HostStore,
  text: string,
  selected: Slice | undefined,
  onFound: (slice: Slice) => void,
): Search {
  const find = useCallback(
    async (direction: Direction, from: Slice | undefined, signal: AbortSignal) => {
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

  // Asked from just before the selected slice, the answer also tells whether that is a match, and which.
  const cursor: { current: Slice | undefined } = useLatest(selected);
  const first = useRequest(
    useCallback(
      async (signal: AbortSignal) => {
        if (!text) return undefined;
        await new Promise((resolve) => setTimeout(resolve, TYPING_PAUSE_MS));
        const from = cursor.current && { ...cursor.current, id: Math.max(0, cursor.current.id - 1) };
        return signal.aborted ? undefined : find("next", from, signal);
      },
      [text, find, cursor],
    ),
  );

  // Steps wait for each other, so none is lost when they come faster than their answers.
  const queue = useRef({ last: Promise.resolve(), abort: new AbortController() });
  useEffect(() => () => queue.current.abort.abort(), []);
  const latest = useLatest({ text, onFound });
  const [stepped, setStepped] = useState<{
    text: string;
    direction: Direction;
    found?: typeof first.value;
    error?: string;
  }>();
  const step = (direction: Direction) => {
    const { last, abort } = queue.current;
    if (!text) return;
    queue.current.last = last
      .then(async () => {
        const found = await find(direction, cursor.current, abort.signal);
        if (latest.current.text !== text) return;
        setStepped({ text, direction, found });
        if (found.match) latest.current.onFound((cursor.current = found.match.slice));
      })
      .catch((error) => setStepped({ text, direction, error: messageOf(error) }));
  };

  const last = stepped?.text === text ? stepped : undefined;
  const match = [last?.found?.match, first.value?.match].find(
    (match) => match && selected && eventKey(match.slice) === eventKey(selected),
  );
  return {
    count: (last?.found ?? first.value)?.count,
    index: match?.index,
    error: last ? last.error : first.error,
    retry: () => (last ? step(last.direction) : first.reload()),
    step,
  };
}
