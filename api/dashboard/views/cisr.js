// A CISR job: its results and failures, any search, its curves by teacher, and the curricula.

import { charts } from "../chart.js";
import { get } from "../client.js";
import { card, div, h, link, patch, soft, table } from "../dom.js";
import { figureColumns, isKnown } from "../format.js";
import { curricula } from "./curricula.js";
import { visitsCard } from "./visits.js";

const CURVES = {
  success_rate: "Success rate with no teacher",
  average_return: "Average return with no teacher",
  average_cost: "Average cost with no teacher",
  training_failures: "Training failures, for each student",
  evaluation_failures: "Failures in tests, for each student",
  triggers: "Rescues, for each student",
};
const SCORES = ["success_rate", "failure_rate", "average_return", "average_cost", "training_cost", "triggers"];
const FAILURES = {
  training_failures: "In training",
  evaluation_failures: "In tests",
  search_failures: "In the search’s training",
  search_evaluation_failures: "In the search’s tests",
};

// Gives all rows so far, by kind and then by teacher. It asks only for those that are new.
function reader({ id }) {
  const rows = [];
  return async () => {
    for (let more = true; more;) {
      const page = await get(`jobs/${id}/metrics`, { after: rows.at(-1)?.seq, limit: 20000 });
      rows.push(...page.items);
      more = page.next;
    }
    const ofKind = (kind) =>
      Map.groupBy(
        rows.filter((row) => row.kind === kind),
        (row) => row.teacher,
      );
    return { units: ofKind("unit"), searches: ofKind("search"), count: rows.length };
  };
}

function unitLines(units) {
  return Object.entries(CURVES).flatMap(([y, title]) =>
    [...units].map(([label, rows]) => ({
      title,
      label,
      rows,
      x: "unit",
      y,
      low: `${y}_low`,
      high: `${y}_high`,
    })),
  );
}

function searchLines(searches) {
  return [...searches].flatMap(([teacher, rows]) => {
    const line = { title: `The search of ${teacher}: return with no teacher`, rows, x: "round" };
    return [
      { ...line, label: "This round", y: "score" },
      { ...line, label: "Best so far", y: "best_score", dashed: true },
    ];
  });
}

function results({ teachers: rows }) {
  const columns = {
    Teacher: (row) => row.teacher,
    ...figureColumns(rows, SCORES, { triggers: "Rescues in training" }),
    "Best student": (row) => link(`agents/${row.agent_id}`, "Watch it"),
  };
  const rules = rows.map((row) => row.rule_text && soft(`${row.teacher}: ${row.rule_text}`));
  return card(
    "Tests with no teacher: the students’ means, with 95% intervals",
    table(rows, columns),
    rules,
  );
}

function failures({ teachers, best_success_rate }) {
  const total = (count) =>
    count?.values && isKnown(count) ? count.values.reduce((a, b) => a + b) : count;
  const rows = teachers.map((row) => ({
    teacher: row.teacher,
    ...Object.fromEntries(Object.keys(FAILURES).map((name) => [name, total(row[name])])),
  }));
  const columns = figureColumns(rows, Object.keys(FAILURES), FAILURES);
  if (!Object.keys(columns).length) return null;
  return card(
    "Failures, over all students",
    table(rows, { Teacher: (row) => row.teacher, ...columns }),
    isKnown(best_success_rate) &&
      soft("Tests on a lake are computed exactly, so no student falls in them."),
  );
}

function searchCard([teacher, rows]) {
  const columns = {
    Round: (row) => row.round,
    ...figureColumns(rows, ["score", "search_failures", "search_evaluation_failures"], {
      score: "Return",
      search_failures: "Training failures so far",
      search_evaluation_failures: "Test failures so far",
    }),
    Rule: (row) => h("span", { className: "prose" }, row.rule_text),
  };
  const heading = `The search of ${teacher}: its rounds, newest first`;
  return card(heading, div("tall", table(rows.toReversed(), columns)));
}

export function curves(job) {
  const read = reader(job);
  return async () => unitLines((await read()).units);
}

export function view(job, signal) {
  const [read, plots, searchPlots, visits] = [
    reader(job),
    charts(signal),
    charts(signal),
    visitsCard(job),
  ];
  const [top, rounds, plans] = [div("stack"), div("stack"), div("stack")];
  const element = div(
    "stack",
    top,
    plots.element,
    div("pair", plans, visits.element),
    searchPlots.element,
    rounds,
  );
  let drawn = 0;

  async function refresh({ result }) {
    patch(top, result && [results(result), failures(result)]);
    const { units, searches, count } = await read();
    if (count > drawn) {
      plots.draw(unitLines(units));
      searchPlots.draw(searchLines(searches));
      patch(rounds, [...searches].map(searchCard));
      patch(plans, units.size > 0 && curricula(units, job.params.units));
      await visits.update(units);
      drawn = count;
    }
    return count > 0;
  }
  return { element, refresh };
}
