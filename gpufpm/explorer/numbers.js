// Numbers as the page prints them, and as people type them.

const fixed = (digits) =>
  new Intl.NumberFormat("en-US", { minimumFractionDigits: digits, maximumFractionDigits: digits })
    .format;
const [whole, oneDigit, twoDigits, fourDigits] = [0, 1, 2, 4].map(fixed);

const counted = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;

/** Three significant digits, for a sentence or a hint. */
function brief(number) {
  if (Math.abs(number) >= 1000) return whole(number);
  if (number && Math.abs(number) < 1e-4) return number.toExponential(1);
  return String(Number(number.toPrecision(3)));
}

/** With as many digits as it takes to tell nearly all from all. */
function percent(share) {
  let digits = 3;
  while (share < 1 && Number((100 * share).toPrecision(digits)) === 100 && digits < 15) digits++;
  return `${share < 1e-6 ? brief(100 * share) : Number((100 * share).toPrecision(digits))}%`;
}

/** A p-value is 0 only because it is too small for a float. */
const VANISHING = "<1e-300";

/** One number of digits for a whole column, so that its decimal points line up. */
function numberWriter(data, column) {
  if (column.kind === "counts") return whole;
  const isLarge = /value$/.test(column.key) ? !column.isPValue : greatest(data, column) > 1;
  const [digits, least] = isLarge ? [twoDigits, 0.005] : [fourDigits, 1e-4];
  return (number) => {
    if (isNaN(number)) return "–";
    if (column.isPValue && !number) return VANISHING;
    if (column.isShare && number > 0.9999 && number < 1) return ">0.9999";
    return number && Math.abs(number) < least ? number.toExponential(1) : digits(number);
  };
}

const greatest = (data, column) => extent(column.values, data.everyRow)[1];

/** Digits with the marks that people put between them, as JavaScript spells the number. */
function unmarked(digits, isWhole) {
  if (/^[1-9]\d{0,2}(,\d{3})+(\.\d*)?$/.test(digits)) return digits.replaceAll(",", "");
  // With one point and no comma, 1.500 is one and a half, unless only whole numbers fit.
  const pointsGroup = isWhole || /[.,].*[.,]/.test(digits);
  if (pointsGroup && /^[1-9]\d{0,2}(\.\d{3})+(,\d*)?$/.test(digits)) {
    return digits.replaceAll(".", "").replace(",", ".");
  }
  return digits.replace(",", ".");
}

const TYPED = /^([<>]=?|[≤≥=])?([-+]?)([\d.,]+|∞|inf)(?:e([-+]?\d+))?(%?)$/i;

/**
 * What a box of a range lets through: `low` and `high`, both included, and perhaps a `remark` on
 * how the text was read. `side` is "min" or "max", unless the text has a sign such as <.
 * Text that cannot be read lets everything through, and gives a `problem`.
 */
function boundOf(text, side, column, write) {
  const everything = { low: -Infinity, high: Infinity };
  const bare = text.replace(/[\s\p{Sc}'’]/gu, "").replace("−", "-");
  if (!text.trim()) return everything;
  const [, relation, sign, digits = "?", power = 0, percentSign] = bare.match(TYPED) ?? [];
  const plain = unmarked(digits, column.kind === "counts");
  const read = (shift) =>
    /^(∞|inf)$/i.test(digits)
      ? Number(`${sign}Infinity`)
      : Number(`${sign}${plain}e${Number(power) + shift}`);
  if (isNaN(read(0))) return { ...everything, problem: `“${text.trim()}” is not a number.` };
  if (percentSign && !column.isShare) {
    return { ...everything, problem: `${column.heading} is not a percentage.` };
  }
  const meansPercent = column.isShare && !percentSign && read(0) > 1;
  const number = read(percentSign || meansPercent ? -2 : 0);
  if (column.isShare && number > 1) {
    return { ...everything, problem: `${column.heading} is at most 1, or 100%.` };
  }
  let remark = meansPercent ? `Read as ${percent(number)}.` : undefined;
  if (/^[1-9]\d{0,2}\.\d{3}$/.test(digits) && column.isInThousands) {
    remark = `Read as ${number.toLocaleString("en-US")}.`;
  }
  // A number that is copied from the table keeps the rows that show it, though they were rounded.
  const isCopied =
    column.kind === "numbers" &&
    number !== 0 &&
    !(column.isShare && number === 1) &&
    bare.replaceAll(",", "") === write(number).replaceAll(",", "");
  const slack = isCopied ? 0.5 * 10 ** (power - (plain.split(".")[1] ?? "").length) : 0;
  const step = relation === "<" || relation === ">" ? Math.abs(number) * 2 ** -52 || 5e-324 : 0;
  const direction = relation ?? (side === "min" ? "≥" : "≤");
  return {
    low: /^[<≤]/.test(direction) ? -Infinity : number - slack + step,
    high: /^[>≥]/.test(direction) ? Infinity : number + slack - step,
    remark,
  };
}
