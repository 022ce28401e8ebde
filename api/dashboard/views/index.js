// For each algorithm: a job's `view`, and a reader of the `curves` by which jobs are compared.

import * as cisr from "./cisr.js";
import * as udrl from "./udrl.js";

export const VIEWS = { udrl, cisr };
