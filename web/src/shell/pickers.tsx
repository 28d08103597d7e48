import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Run } from "../api/runs";
import { formatBytes } from "../format";
import { Icon } from "./Icon";

interface RunPickerProps {
  runs: readonly Run[];
  chosen: Run | undefined;
  onChoose: (name: string) => void;
}

/** PyTorch names its windows by a number that people cannot read as a time. */
function describe({ hosts, format, timeMs, sizeBytes }: Run): string {
  if (hosts.length === 0) return "no trace";
  const time = new Date(timeMs).toISOString().slice(0, 19).replace("T", " ");
  return format === "kineto" ? `${time} UTC, ${formatBytes(sizeBytes)}` : formatBytes(sizeBytes);
}

export function RunPicker({ runs, chosen, onChoose }: RunPickerProps) {
  const options = useMemo(
    () =>
      runs.map((run) => (
        <option key={run.name} value={run.name}>
          {run.name} ({describe(run)})
        </option>
      )),
    [runs],
  );
  return (
    <div class="field">
      <label for="run">Run</label>
      <div class="picker">
        <select
          id="run"
          class="button"
          value={chosen?.name ?? ""}
          onChange={(event) => onChoose(event.currentTarget.value)}
        >
          {!chosen && <option value="" disabled />}
          {options}
        </select>
        <Icon name="chevron" />
      </div>
    </div>
  );
}

/** A list longer than this gets a filter. */
const SHORT_LIST = 8;

interface HostPickerProps {
  hosts: readonly string[];
  chosen: readonly string[];
  onChoose: (hosts: string[]) => void;
}

function HostMenu({ hosts, chosen, onChoose }: HostPickerProps) {
  const [filter, setFilter] = useState("");
  const matches = hosts.filter((host) => host.toLowerCase().includes(filter.toLowerCase()));
  const toggle = (host: string) => onChoose(hosts.filter((other) => chosen.includes(other) !== (other === host)));
  return (
    <div class="menu">
      {hosts.length > SHORT_LIST && (
        <input
          type="search"
          placeholder="Filter hosts"
          aria-label="Filter hosts"
          value={filter}
          onInput={(event) => setFilter(event.currentTarget.value)}
        />
      )}
      <ul>
        {matches.map((host) => (
          <li key={host}>
            <label>
              <input
                type="checkbox"
                checked={chosen.includes(host)}
                disabled={chosen.length === 1 && chosen[0] === host}
                onChange={() => toggle(host)}
              />
              {host}
            </label>
            <button class="link" aria-label={`Only ${host}`} onClick={() => onChoose([host])}>
              only
            </button>
          </li>
        ))}
        {matches.length === 0 && <li class="muted">No host matches.</li>}
      </ul>
    </div>
  );
}

export function HostPicker(props: HostPickerProps) {
  const { hosts, chosen } = props;
  const [open, setOpen] = useState(false);
  const root = useRef<HTMLDivElement>(null);

  useLayoutEffect(() => {
    const closeIfOutside = (event: Event) => root.current?.contains(event.target as Node) || setOpen(false);
    addEventListener("pointerdown", closeIfOutside);
    return () => removeEventListener("pointerdown", closeIfOutside);
  }, []);

  return (
    <div class="field">
      <label for="hosts">Hosts</label>
      <div class="picker" ref={root} onKeyDown={(event) => event.key === "Escape" && setOpen(false)}>
        <button id="hosts" class="button" aria-expanded={open} onClick={() => setOpen(!open)}>
          {hosts.length === 1 ? hosts[0] : `${chosen.length} of ${hosts.length}`}
        </button>
        <Icon name="chevron" />
        {open && <HostMenu {...props} />}
      </div>
    </div>
  );
}
