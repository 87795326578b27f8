// Numbers, headings and rows in plain words.

const fixed = (digits) =>
  new Intl.NumberFormat("en-US", { minimumFractionDigits: digits, maximumFractionDigits: digits })
    .format;
const [whole, oneDigit, twoDigits, fourDigits] = [0, 1, 2, 4].map(fixed);

const counted = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;

/** Three significant digits, for an axis or a hint. */
const brief = (number) =>
  Math.abs(number) >= 1000
    ? whole(number)
    : number && Math.abs(number) < 1e-4
      ? number.toExponential(1)
      : String(Number(number.toPrecision(3)));

/** One number of digits for a whole column, so that its decimal points line up. */
function numberWriter(data, column) {
  if (column.kind === "counts") return whole;
  const [digits, least] =
    extent(column.values, data.everyRow)[1] > 1 ? [twoDigits, 0.005] : [fourDigits, 1e-4];
  return (number) =>
    isNaN(number)
      ? "–"
      : number && Math.abs(number) < least
        ? number.toExponential(1)
        : digits(number);
}

function headingOf({ name, isAdded }) {
  if (isAdded) return name;
  const special = new Map([
    ["antecedent", "If"],
    ["consequent", "Then"],
    ["zhangs_metric", "Zhang's metric"],
  ]);
  const words = name.replace("p_value", "p-value").replaceAll("_", " ");
  return special.get(name) ?? words[0].toUpperCase() + words.slice(1);
}

/** "a, b and c", as nodes. */
function listed(data, column, row) {
  const codes = [...codesOf(column, row)];
  const before = (at) => (at === 0 ? "" : at === codes.length - 1 ? " and " : ", ");
  return codes.flatMap((code, at) => [before(at), labelElement(data.labels[code])]);
}

function sentenceOf(data, row) {
  const items = (name) => listed(data, data.column(name), row);
  const value = (name) => data.column(name)?.values[row];
  const count = value("count"),
    have = count === 1 ? "has" : "have";
  if (data.column("leader")) {
    const leader = data.column("leader").texts[value("leader")],
      share = value(`support_${leader}`);
    if (share === undefined) return items("items");
    const others = Math.max(share - value("difference"), 0);
    return [
      `${brief(100 * share)}% of the baskets in `,
      labelElement(leader),
      " have ",
      ...items("items"),
      `, against ${brief(100 * others)}% of the others.`,
    ];
  }
  if (data.column("items")) {
    const baskets = counted(data.facts.Baskets, "basket"),
      share = brief(100 * value("support"));
    return [`Of all ${baskets}, ${whole(count)} (${share}%) ${have} `, ...items("items"), "."];
  }
  if (!value("antecedent_count")) return ["No basket has ", ...items("antecedent"), "."];
  const lift = value("lift");
  const times = lift < 0.1 ? brief(lift) : lift < 1.1 ? twoDigits(lift) : oneDigit(lift);
  const often = lift === 1 ? "just" : `${times} times`;
  return [
    `Of the ${counted(value("antecedent_count"), "basket")} with `,
    ...items("antecedent"),
    `, ${whole(count)} also ${have} `,
    ...items("consequent"),
    count ? `: ${often} as often as in all baskets.` : ".",
  ];
}
