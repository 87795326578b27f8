// The table that files/html.py packed: its columns, those that the page derives, and its orders.
//
// In a column of sets, a row's items are `codes` from `starts[row]` to `stops[row]`, which index
// `labels`. For sequences, `opens` marks the items that begin an event. Any other column has
// `values`: numbers, or indices into its `texts`.

const MOST_GROUPS_SHOWN = 3;

async function inflated(base64, Type) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
  return new Type(await new Response(stream).arrayBuffer());
}

async function unpack(json) {
  const { arrays, ...data } = JSON.parse(json);
  for (const column of data.columns) {
    // A column that a user added may have any name, and means nothing to the page.
    column.key = column.isAdded ? `added.${column.name}` : column.name;
    column.isNumeric = column.kind === "numbers" || column.kind === "counts";
    if (column.kind === "sets") {
      const offsets = await inflated(arrays.shift(), Uint32Array);
      [column.starts, column.stops] = [offsets.subarray(0, -1), offsets.subarray(1)];
      column.codes = await inflated(arrays.shift(), Uint32Array);
      if (column.hasEvents) column.opens = await inflated(arrays.shift(), Uint8Array);
    } else {
      column.values = await inflated(arrays.shift(), column.isNumeric ? Float64Array : Uint32Array);
    }
  }
  data.stored = [...data.columns];
  data.chosen = data.chosen.map((place) => data.stored[place]);
  data.column = (key) => data.columns.find((column) => column.key === key);
  if (data.column("adjusted_p_value") && !data.areNamed) {
    data.chosen = data.chosen.filter((column) => column.key !== "p_value");
  }
  data.everyRow = new Uint32Array(data.rows).map((_, row) => row);
  data.noun = { Rules: "rule", Sequences: "sequence" }[data.kind] ?? "itemset";
  data.sets = data.columns.filter((column) => column.kind === "sets");
  data.sides = data.sets[0].hasEvents ? sidesOfEvents(data) : data.sets[1] ? data.sets : [];
  data.length = derived(data, "counts", "len", "Number of items", (row) => {
    let items = 0;
    for (const { starts, stops } of data.sets) items += stops[row] - starts[row];
    return items;
  });
  if (data.groups.length > MOST_GROUPS_SHOWN && !data.areNamed) showLeaderAlone(data);
  return data;
}

function derived(data, kind, key, heading, valueOf) {
  const values = new Float64Array(data.rows).map((_, row) => valueOf(row));
  return { kind, key, heading, values, isNumeric: true, meaning: "" };
}

/** A sequence is read as a rule, from its earlier events to its last. */
function sidesOfEvents({ sets: [{ starts, stops, codes, opens }] }) {
  const lasts = stops.map((stop) => opens.lastIndexOf(1, stop - 1));
  return [
    { key: "earlier", heading: "Earlier", starts, stops: lasts, codes, opens },
    { key: "last", heading: "Last", starts: lasts, stops, codes, opens },
  ];
}

/** With many groups, the count and the support of the leading one stand for those of all. */
function showLeaderAlone(data) {
  const leader = data.column("leader");
  const ofLeader = (kind, name, heading) => {
    const columns = leader.texts.map((group) => data.column(`${name}_${group}`));
    const valueOf = (row) => columns[leader.values[row]].values[row];
    const meaning = `The ${name} in the group in which the items are commonest`;
    return { ...derived(data, kind, `leader_${name}`, heading, valueOf), meaning };
  };
  const added = [
    ofLeader("counts", "count", "Count there"),
    { ...ofLeader("numbers", "support", "Support there"), isShare: true },
  ];
  data.chosen = data.chosen.filter((column) => !/^(count|support)_/.test(column.key));
  for (const list of [data.columns, data.chosen])
    list.splice(list.indexOf(leader) + 1, 0, ...added);
}

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

const codesOf = ({ starts, stops, codes }, row) => codes.subarray(starts[row], stops[row]);

/** The codes of each event of a row. A set is one event. */
function eventsOf({ starts, stops, codes, opens }, row) {
  const events = [];
  for (let at = starts[row]; at < stops[row]; at++) {
    if (at === starts[row] || opens?.[at]) events.push([]);
    events.at(-1).push(codes[at]);
  }
  return events;
}

/** `numbers.filter(test)`, which browsers run several times slower on a typed array. */
function those(numbers, test) {
  const kept = new numbers.constructor(numbers.length);
  let count = 0;
  for (let at = 0; at < numbers.length; at++) if (test(numbers[at])) kept[count++] = numbers[at];
  return kept.subarray(0, count);
}

/** The least and the greatest finite value in these rows. */
function extent(values, rows) {
  let low = Infinity,
    high = -Infinity;
  for (let at = 0; at < rows.length; at++) {
    const value = values[rows[at]];
    if (value < low && value > -Infinity) low = value;
    if (value > high && value < Infinity) high = value;
  }
  return low <= high ? [low, high] : [0, 1];
}
