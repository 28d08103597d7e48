import { useEffect, useState } from "preact/hooks";
import { capture, endCapture, fetchCaptureState, type Captured, type CaptureState } from "../api/capture";
import { messageOf } from "../api/http";
import { useLatest } from "../shell/hooks";
import { parametersOf, type Settings } from "./settings";

const POLL_MS = 200;

export interface Capture {
  readonly isRunning: boolean;
  readonly state?: CaptureState;
  readonly error?: string;
  readonly start: (settings: Settings) => void;
  /** Ends it now, and keeps what it has. */
  readonly end: () => void;
}

/** One capture at a time, followed until it ends. */
export function useCapture(onCaptured: (captured: Captured) => void): Capture {
  const [job, setJob] = useState<{ id: string; settings: Settings }>();
  const [state, setState] = useState<CaptureState>();
  const [error, setError] = useState<string>();
  const latest = useLatest(onCaptured);

  useEffect(() => {
    if (!job) return;
    const { id, settings } = job;
    const abort = new AbortController();
    // These two only serve the capture's own request, which tells of any failure.
    const follow = async () => {
      for (;;) {
        await new Promise((resolve) => setTimeout(resolve, POLL_MS));
        const next = await fetchCaptureState(id, abort.signal).catch(() => undefined);
        if (abort.signal.aborted) return;
        if (next) setState(next);
      }
    };
    const leave = () => void endCapture(id).catch(() => undefined);
    void follow();
    // A proxy, such as TensorBoard's, hides from the server that the page has gone.
    addEventListener("pagehide", leave);
    capture({ ...parametersOf(settings), id }, abort.signal)
      .then(
        (captured) => latest.current(captured),
        (cause) => abort.signal.aborted || setError(messageOf(cause)),
      )
      .finally(() => setJob(undefined));
    return () => {
      removeEventListener("pagehide", leave);
      abort.abort();
    };
  }, [job, latest]);

  return {
    isRunning: job !== undefined,
    state,
    error,
    start(settings) {
      setState(undefined);
      setError(undefined);
      setJob({ id: crypto.getRandomValues(new Uint32Array(4)).join("-"), settings });
    },
    end: () => void (job && endCapture(job.id).catch(() => undefined)),
  };
}
