// The teachers that have a short name, and what each does.

import { folded, h, soft } from "./dom.js";

export const TEACHERS = {
  none: "Never steps in.",
  hr: "On a lake: ends the episode beside a hole.",
  sr1: "On a lake: beside a hole, goes one step back.",
  sr2: "On a lake: within two moves of a hole, goes one step back.",
  "back:X": "On a lake: beside a hole, goes X safe steps back, as in back:6.",
  narrow: "On LunarLander: lifts it back into a narrow funnel above the pad.",
  wide: "On LunarLander: lifts it back into a wide funnel.",
  "narrow-wide": "On LunarLander: narrow for the first half of training, and then wide.",
  "incremental:X": "CISR on a lake: goes one step further back every 2^X units.",
  bandit: "CISR: picks the intervention under which a student’s return has changed most.",
  optimized: "CISR: first searches for a rule of when to switch, on many students of its own.",
};

export function teachersHelp() {
  const entries = Object.entries(TEACHERS).map(([name, text]) => [
    h("dt", {}, h("code", {}, name)),
    h("dd", {}, text),
  ]);
  const own = soft("For any other environment, give a teacher as JSON; see docs/safety.md.");
  return folded("The teachers, and what they do", h("dl", { className: "glossary" }, entries), own);
}
