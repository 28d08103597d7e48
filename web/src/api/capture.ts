import { asNumber, asObject, asString, asStrings, getJson, send } from "./http";

export interface CaptureState {
  readonly phase: string;
  /** From 1. */
  readonly attempt: number;
  /** A word on the attempt before. */
  readonly whyAgain: string;
  readonly leftMs: number;
  readonly receivedBytes: number;
}

export interface Captured {
  readonly run: string;
  /** What became of the workers that gave no trace. */
  readonly warnings: readonly string[];
}

export async function fetchCanCapture(signal: AbortSignal): Promise<boolean> {
  return asObject(await getJson("api/capture", signal), "the reply").is_offered === true;
}

/** Settles when the capture has ended. `parameters` are the route's; its `id` names the capture meanwhile. */
export async function capture(parameters: Readonly<Record<string, string>>, signal: AbortSignal): Promise<Captured> {
  // No other site's page can send this header, so it shows the server whose request this is.
  const headers = { "X-Contrail-Capture": "1" };
  const reply = asObject(
    await getJson(`capture_profile?${new URLSearchParams(parameters)}`, signal, headers),
    "the reply",
  );
  return { run: asString(reply.run, "run"), warnings: asStrings(reply.warnings, "warnings") };
}

/** Undefined before the capture has reached the server, and after it has ended. */
export async function fetchCaptureState(id: string, signal: AbortSignal): Promise<CaptureState | undefined> {
  const reply = asObject(await getJson(`api/capture?${new URLSearchParams({ id })}`, signal), "the reply");
  if (reply.state === null) return undefined;
  const state = asObject(reply.state, "state");
  return {
    phase: asString(state.phase, "phase"),
    attempt: asNumber(state.attempt, "attempt"),
    whyAgain: asString(state.why_again, "why_again"),
    leftMs: asNumber(state.left_ms, "left_ms"),
    receivedBytes: asNumber(state.received_bytes, "received_bytes"),
  };
}

/** The capture then settles as usual, with what it has. */
export async function endCapture(id: string): Promise<void> {
  await send(`api/end_capture?${new URLSearchParams({ id })}`, { method: "POST", keepalive: true });
}
