// A row in plain words, as a list of texts and elements.

const LEVEL = 0.05; // of significance

/** "a, b and c". The events of a sequence are joined by "then". */
function listed(data, column, row) {
  const together = (codes) =>
    codes.flatMap((code, at) => [
      at === 0 ? "" : at === codes.length - 1 ? " and " : ", ",
      labelElement(data.labels[code]),
    ]);
  return eventsOf(column, row).flatMap((codes, at) => [
    at ? ", then " : "",
    ...together(codes),
    column.opens && codes.length > 1 ? " together" : "",
  ]);
}

const have = (count) => (count === 1 ? "has" : "have");

const times = (lift) =>
  `${lift < 0.1 ? brief(lift) : lift < 1.1 ? twoDigits(lift) : oneDigit(lift)} times`;
const timesAsOften = (lift) => `${lift === 1 ? "just" : times(lift)} as often`;

function sentenceOf(data, row) {
  const value = (key) => data.column(key)?.values[row];
  const items = (column) => listed(data, column, row);
  const write = { Rules: ofRule, Comparison: ofComparison, Sequences: ofSequence }[data.kind];
  return [...(write ?? ofItemset)(data, value, items, row), ...remarksOn(data, value)];
}

function ofItemset(data, value, items) {
  const count = value("count"),
    share = percent(value("support"));
  return [
    `Of all ${counted(data.total, "basket")}, ${whole(count)} (${share}) ${have(count)} `,
    ...items(data.sets[0]),
    ".",
  ];
}

function ofRule(data, value, items) {
  const [antecedent, consequent] = data.sides.map(items),
    count = value("count");
  if (!value("antecedent_count")) return ["No basket has ", ...antecedent, "."];
  return [
    `Of the ${counted(value("antecedent_count"), "basket")} with `,
    ...antecedent,
    `, ${whole(count)} (${percent(value("confidence"))}) also ${have(count)} `,
    ...consequent,
    count ? `: ${timesAsOften(value("lift"))} as in all baskets.` : ".",
  ];
}

function ofSequence(data, value, items, row) {
  const [earlier, last] = data.sides.map(items),
    count = value("count"),
    confidence = value("confidence");
  if (!codesOf(data.sides[0], row).length || isNaN(confidence)) {
    const share = percent(value("support"));
    const opening = `Of all ${counted(data.total, "customer")}, ${whole(count)} (${share}) had `;
    return [opening, ...items(data.sets[0]), "."];
  }
  const it = codesOf(data.sides[1], row).length > 1 ? "these" : "it";
  return [
    `Of the ${counted(Math.round(count / confidence), "customer")} who had `,
    ...earlier,
    `, ${whole(count)} (${percent(confidence)}) later went on to `,
    ...last,
    `: ${times(value("lift"))} the share of all customers who ever had ${it}.`,
    data.timing && ` Only sequences with ${data.timing} count.`,
  ];
}

function ofComparison(data, value, items) {
  const leader = data.column("leader").texts[value("leader")];
  const others = data.groups.filter(([name]) => name !== leader);
  const share = (groups) => {
    const count = sum(groups.map(([name]) => value(`count_${name}`)));
    // A file of an earlier release may not tell the size of a group.
    if (groups.some(([, size]) => !size)) return `${counted(count, "basket")}`;
    const baskets = sum(groups.map(([, size]) => size));
    return `${whole(count)} of ${counted(baskets, "basket")} (${percent(count / baskets)})`;
  };
  return [
    "In ",
    labelElement(leader),
    `, ${share(data.groups.filter(([name]) => name === leader))} `,
    `${have(value(`count_${leader}`))} `,
    ...items(data.sets[0]),
    `, against ${share(others)} in `,
    others.length === 1 ? labelElement(others[0][0]) : "the other groups",
    ".",
  ];
}

/** What the further columns add. */
function remarksOn(data, value) {
  const remarks = [];
  if (value("customers") > 0) {
    const subject = data.groups.length ? "The counts come" : "The count comes";
    remarks.push(` ${subject} from ${counted(value("customers"), "customer")}.`);
  }
  if (value("adjusted_lift") > 0) {
    const alike = data.controlFor ? `of one ${data.controlFor}` : "that are alike";
    remarks.push(` Among baskets ${alike}, it is ${timesAsOften(value("adjusted_lift"))}.`);
  }
  return [...remarks, verdictOn(data, value)];
}

function verdictOn(data, value) {
  const isCorrected = value("adjusted_p_value") >= 0;
  const p = value(isCorrected ? "adjusted_p_value" : "p_value");
  if (!(p >= 0)) return "";
  const number = p ? brief(p) : VANISHING;
  const figure = `(${isCorrected ? "adjusted " : ""}p-value ${number})`;
  const among = data.controlFor ? `, among baskets of one ${data.controlFor},` : "";
  const what = data.groups.length ? `The difference between the groups${among}` : "The link";
  if (p > LEVEL) return ` ${what} could be chance ${figure}.`;
  return isCorrected
    ? ` ${what} is unlikely to be chance, even allowing for the number of tests ${figure}.`
    : ` Its p-value, ${number}, does not allow for the number of rules that were tested.`;
}
