// The selected slice or area, which lives in the URL, and the `find` links that lead to one.
import { useCallback, useMemo, useState } from "preact/hooks";
import { fetchLocation, fetchSlice } from "../../api/selection";
import { useRequest } from "../../shell/hooks";
import type { PageProps, Scope } from "../../shell/page";
import type { Fields } from "../../shell/route";
import type { HostStore } from "../hosts";
import type { Area, Slice } from "../model";
import { eventKey, parseArea, parseEvent, parseFind, parseSpan, selectionFields, windowFields } from "../url";
import { frame } from "../viewport";

export const STEP_MARGIN = 0.04;
const FOUND_MARGIN = 1.5;

export function useSelection(store: HostStore, { scope: { run }, hosts, fields }: PageProps) {
  const event = useMemo(() => parseEvent(fields.event, hosts), [fields.event, hosts]);
  const area = useMemo(
    () => parseArea(fields.area_ms, fields.area_tracks, hosts),
    [fields.area_ms, fields.area_tracks, hosts],
  );
  const details = useRequest(
    useCallback(
      async (signal: AbortSignal) => event && fetchSlice(run, await store.open(event.host), event.id, signal),
      [run, store, event],
    ),
  );
  // A slice that was picked on the page is marked at once, before its details are there.
  const [picked, setPicked] = useState<Slice>();
  return {
    hasEvent: event !== undefined,
    slice: event && picked && eventKey(picked) === eventKey(event) ? picked : details.value,
    details,
    area: event ? undefined : area,
    /** The fields that select it. */
    pick: (selection: Slice | Area | undefined): Fields => {
      if (selection && "id" in selection) setPicked(selection);
      return selectionFields(selection);
    },
  };
}

async function resolve(find: Fields, scope: Scope, store: HostStore, signal: AbortSignal): Promise<Fields> {
  if (find.kind !== "time") {
    const { span, slice } = await fetchLocation(scope, find, (host) => store.open(host), signal);
    return { ...windowFields(frame(span, slice ? FOUND_MARGIN : STEP_MARGIN)), ...selectionFields(slice) };
  }
  const span = parseSpan(find.from_ms, find.to_ms);
  const { offsetPs } = await store.open(find.clock ?? "");
  return windowFields(span && { startPs: span.startPs + offsetPs, endPs: span.endPs + offsetPs });
}

/** Replaces a `find` link by the window and the selection that it stands for. */
export function useFind(store: HostStore, { scope, fields, setFields }: PageProps) {
  const find = JSON.stringify(parseFind(fields) ?? null);
  const { error, reload } = useRequest(
    useCallback(
      async (signal: AbortSignal) => {
        const parameters = JSON.parse(find) as Fields | null;
        if (!parameters) return;
        const found = await resolve(parameters, scope, store, signal);
        if (!signal.aborted) setFields(found);
      },
      [find, scope, store, setFields],
    ),
  );
  return { loading: fields.find !== undefined && error === undefined, error, retry: reload };
}
