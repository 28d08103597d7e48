// Which lanes there are: folds, pins and the filter. Opening a host loads it.
import { useEffect, useMemo, useState } from "preact/hooks";
import type { PageProps } from "../../shell/page";
import { HOSTS_OPEN_AT_FIRST, type HostState, type HostStore } from "../hosts";
import { hostKey, stackLanes } from "../lanes";
import type { Process, Slice, Track } from "../model";
import { formatTracks, parseTracks, splitKey } from "../url";

export type Places = ReadonlyMap<string, { readonly track: Track; readonly process: Process }>;

function toggled(set: ReadonlySet<string>, key: string): Set<string> {
  const next = new Set(set);
  if (!next.delete(key)) next.add(key);
  return next;
}

export function useLanes(store: HostStore, states: readonly HostState[], spared: string | undefined, page: PageProps) {
  const { hosts, fields, setFields } = page;
  const [folded, setFolded] = useState<ReadonlySet<string>>(
    () => new Set(hosts.slice(HOSTS_OPEN_AT_FIRST).map(hostKey)),
  );
  const pins = useMemo(() => parseTracks(fields.pins), [fields.pins]);
  const filter = fields.filter ?? "";
  const stack = useMemo(
    () => stackLanes(states, { folded, pins, filter, spared }),
    [states, folded, pins, filter, spared],
  );
  const processes = useMemo(() => states.flatMap(({ host }) => host?.processes ?? []), [states]);
  const places: Places = useMemo(
    () => new Map(processes.flatMap((process) => process.tracks.map((track) => [track.key, { track, process }]))),
    [processes],
  );

  useEffect(() => {
    const pinned = new Set([...pins].map((key) => splitKey(key)[0]));
    for (const host of hosts) if (pinned.has(host) || !folded.has(hostKey(host))) void store.open(host);
  }, [store, hosts, folded, pins]);

  const unfold = (keys: readonly string[]) => {
    const gone = new Set(keys);
    if (keys.some((key) => folded.has(key))) setFolded(new Set([...folded].filter((key) => !gone.has(key))));
  };
  const processKeys = processes.map(({ key }) => key);
  const allFolded = processKeys.every((key) => folded.has(key));
  return {
    stack,
    places,
    filter,
    allFolded,
    toggle: (key: string) => setFolded(toggled(folded, key)),
    toggleAll: () => (allFolded ? unfold(processKeys) : setFolded(new Set([...folded, ...processKeys]))),
    togglePin: (key: string) => setFields({ pins: formatTracks(toggled(pins, key)) }, true),
    setFilter(text: string) {
      unfold(processKeys);
      setFields({ filter: text || undefined });
    },
    /** Unfolds what hides this row. False if nothing does. */
    uncover({ trackKey, row }: Pick<Slice, "trackKey" | "row">): boolean {
      const process = pins.has(trackKey) ? undefined : places.get(trackKey)?.process;
      const keys = [...(process ? [hostKey(process.host), process.key] : []), ...(row > 0 ? [trackKey] : [])];
      unfold(keys);
      return keys.some((key) => folded.has(key));
    },
  };
}

export type Lanes = ReturnType<typeof useLanes>;
