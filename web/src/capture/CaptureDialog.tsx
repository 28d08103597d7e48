import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Captured, CaptureState } from "../api/capture";
import { formatBytes } from "../format";
import { IconButton } from "../shell/Icon";
import { recallSettings, rememberSettings, type Settings } from "./settings";
import { useCapture } from "./useCapture";

const DAY_MS = 86_400_000;
const NUMBERS = [
  { name: "duration", label: "Duration (ms)", min: 1, max: DAY_MS },
  { name: "delay", label: "Delay (ms)", min: 0, max: DAY_MS },
  { name: "attempts", label: "Attempts", min: 1, max: 1000 },
] as const;
/** Each level is its place in the list. */
const TRACERS = [
  { name: "host_tracer_level", label: "Host tracer", levels: ["Off", "Annotations", "Costly ops", "All ops"] },
  { name: "device_tracer_level", label: "Device tracer", levels: ["Off", "On"] },
  { name: "python_tracer_level", label: "Python tracer", levels: ["Off", "On"] },
] as const;

function Fields({ settings, onChange }: { settings: Settings; onChange: (settings: Settings) => void }) {
  const bind = (name: keyof Settings) => ({
    id: `capture-${name}`,
    value: settings[name],
    onInput: ({ currentTarget }: { currentTarget: { value: string } }) =>
      onChange({ ...settings, [name]: currentTarget.value }),
  });
  return (
    <>
      <div class="capture-address">
        <label for="capture-service_addr">Address</label>
        <input
          {...bind("service_addr")}
          required
          autofocus
          spellcheck={false}
          placeholder="localhost:9999"
          aria-describedby="capture-hint"
        />
        <p id="capture-hint" class="muted">
          The job's profiler server, as from <code>jax.profiler.start_server(9999)</code>. Put commas between several
          workers.
        </p>
      </div>
      {NUMBERS.map(({ name, label, min, max }) => (
        <div key={name}>
          <label for={`capture-${name}`}>{label}</label>
          <input {...bind(name)} type="number" required min={min} max={max} />
        </div>
      ))}
      {TRACERS.map(({ name, label, levels }) => (
        <div key={name}>
          <label for={`capture-${name}`}>{label}</label>
          <select {...bind(name)}>
            {levels.map((text, level) => (
              <option key={text} value={level}>
                {text}
              </option>
            ))}
          </select>
        </div>
      ))}
    </>
  );
}

function describe({ phase, leftMs, receivedBytes }: CaptureState): string {
  if (phase === "waiting") return `Starting in ${Math.ceil(leftMs / 1000)} s`;
  if (phase === "recording") return `Recording: ${Math.ceil(leftMs / 1000)} s left`;
  return `Collecting the trace${receivedBytes > 0 ? `: ${formatBytes(receivedBytes)}` : ""}`;
}

function Progress({ state, settings }: { state?: CaptureState; settings: Settings }) {
  return (
    <div class="capture-progress" role="status">
      {state?.phase === "recording" ? (
        <progress key="timed" aria-label="Progress" value={1 - state.leftMs / +settings.duration} />
      ) : (
        <progress key="open" aria-label="Progress" />
      )}
      <p>
        {state ? describe(state) : "Starting"}
        {state && state.attempt > 1 && ` (attempt ${state.attempt} of ${settings.attempts}; before: ${state.whyAgain})`}
      </p>
    </div>
  );
}

interface CaptureDialogProps {
  onCaptured: (captured: Captured) => void;
  onClose: () => void;
}

export function CaptureDialog({ onCaptured, onClose }: CaptureDialogProps) {
  const dialog = useRef<HTMLDialogElement>(null);
  const submit = useRef<HTMLButtonElement>(null);
  const [settings, setSettings] = useState(recallSettings);
  const close = () => dialog.current?.close();
  const { isRunning, state, error, start, end } = useCapture((captured) => {
    onCaptured(captured);
    close();
  });
  useLayoutEffect(() => dialog.current!.showModal(), []);

  function onSubmit(event: Event) {
    event.preventDefault();
    if (isRunning) return end();
    submit.current!.focus(); // The fields are about to be disabled, and would drop the focus.
    rememberSettings(settings);
    start(settings);
  }

  return (
    <dialog
      class="capture"
      ref={dialog}
      aria-labelledby="capture-title"
      onKeyDown={(event) => event.stopPropagation()}
      onClose={() => {
        end();
        onClose();
      }}
    >
      <header>
        <h2 id="capture-title">Capture a profile</h2>
        <IconButton icon="close" label="Close (Esc)" onClick={close} />
      </header>
      <form onSubmit={onSubmit}>
        <fieldset disabled={isRunning}>
          <Fields settings={settings} onChange={setSettings} />
        </fieldset>
        {error !== undefined && (
          <p class="capture-error" role="alert">
            {error}
          </p>
        )}
        <footer>
          {isRunning && <Progress state={state} settings={settings} />}
          <button ref={submit} class={isRunning ? "button" : "button button-primary"}>
            {isRunning ? "End now" : "Capture"}
          </button>
        </footer>
      </form>
    </dialog>
  );
}
