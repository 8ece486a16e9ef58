// Text reaches the page only as text nodes, through `fill`.

const refreshEvery = 5000;
const $ = id => document.getElementById(id);
let latest;

// Control and direction characters would let a name pass for another.
const plain = text => String(text).replace(/[^\P{Cc}\n\t]|\p{Bidi_Control}/gu, "\uFFFD");

function fill(node, attributes, ...children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.replaceChildren(...children.flat(2).filter(child => child || child === 0).map(child => child instanceof Node ? child : plain(child)));
  return node;
}
const html = (tag, ...rest) => fill(document.createElement(tag), ...rest);
const svg = (tag, ...rest) => fill(document.createElementNS("http://www.w3.org/2000/svg", tag), ...rest);
const small = (text, tone = "") => text && html("small", { class: tone }, text);

function size(bytes) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(bytes, 1)) / 10)), n = bytes / 1024 ** power;
  return `${+n.toFixed(n < 10 ? 1 : 0)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

function duration(ms) {
  const [per, unit] = [[864e5, "d"], [36e5, "h"], [6e4, "min"], [1e3, "s"]].find(([per]) => ms >= per) ?? [1, "ms"];
  return `${+(Math.max(ms, 0) / per).toFixed(ms < 10 * per ? 1 : 0)} ${unit}`;
}

const count = (n, noun) => `${n.toLocaleString()} ${noun}${n === 1 ? "" : "s"}`;
const clock = (time, timeStyle = "medium") => new Date(time).toLocaleTimeString([], { timeStyle, hourCycle: "h23" });
const client = (name, pid) => (name || "unnamed") + (pid ? ` (${pid})` : "");
const stopTone = reason => ({ crash: "bad", failed_start: "bad", unresponsive: "bad", budget: "notice", max_memory: "notice" })[reason] ?? "good";
const stateTone = state => ({ ready: "good", dormant: "quiet", parked: "bad", unusable: "bad", "needs login": "bad" })[state] ?? "notice";

// A column is a title, a class, and what a row has in it.
function table(node, columns, rows, nothing, remark = () => "") {
  if (!rows.length) return fill(node, {}, html("caption", { class: "quiet" }, nothing));
  fill(node, {},
    html("thead", {}, html("tr", {}, columns.map(([title, kind]) => html("th", { class: kind }, title)))),
    html("tbody", {}, rows.map(row => [
      html("tr", {}, columns.map(([title, kind, cell]) => html("td", { class: kind, "data-title": title }, cell(row)))),
      remark(row) && html("tr", { class: "remark" }, html("td", { colspan: columns.length }, remark(row))),
    ])));
}

function showFigures({ running, host, servers, chart, counts }) {
  const budget = running ? host.budget?.memory : chart.budget;
  const figure = (title, value, note, tone = "") => html("div", {}, html("dt", {}, title), html("dd", { class: tone }, value, " ", small(note)));
  fill($("host"), {}, running ? `Shared host ${host.version}, up ${duration(new Date(chart.to) - new Date(host.started))}` : "No shared host is running");
  fill($("figures"), {},
    figure("Memory now", size(servers.reduce((sum, s) => sum + s.memory, 0)), budget > 0 && `of ${size(budget)}`, host?.budget?.exceeded ? "notice" : ""),
    figure("Given back", size(chart.freed), `in ${count(chart.stopped, "stop")}`),
    figure("Calls", counts.calls.toLocaleString()),
    figure("Failed", counts.failed.toLocaleString(), "", counts.failed ? "bad" : ""));
}

function showChart({ running, host, chart }) {
  const { width, height } = $("chart").getBoundingClientRect(), left = 56, right = width - 6, top = 14, bottom = height - 20;
  const budget = (running ? host.budget?.memory : chart.budget) ?? 0;
  const most = Math.max(...chart.memory, budget, 4 << 20), step = 2 ** Math.ceil(Math.log2(most / 4)), ceiling = Math.ceil(most / step) * step;
  const from = +new Date(chart.from), span = new Date(chart.to) - from;
  const x = share => left + share * (right - left), y = bytes => bottom - bytes / ceiling * (bottom - top);
  const level = (bytes, kind) => svg("line", { class: kind, x1: left, x2: right, y1: y(bytes), y2: y(bytes) });
  const edge = `M${left} ${y(chart.memory[0])}` + chart.memory.map((bytes, i) => `V${y(bytes)}H${x((i + 1) / chart.memory.length)}`).join("");
  const ticks = width < 500 ? 2 : 6;

  fill($("chart"), {},
    Array.from({ length: ceiling / step + 1 }, (_, i) =>
      [level(i * step, "grid"), svg("text", { x: left - 8, y: y(i * step) + 4, "text-anchor": "end" }, i ? size(i * step) : "0")]),
    Array.from({ length: ticks + 1 }, (_, i) =>
      svg("text", { x: x(i / ticks), y: height - 4, "text-anchor": i === ticks ? "end" : i ? "middle" : "start" }, clock(from + span * i / ticks, "short"))),
    svg("path", { class: "area", d: `${edge}V${bottom}H${left}Z` }),
    svg("path", { class: "edge", d: edge }),
    budget > 0 && [level(budget, "budget"), svg("text", { class: "notice", x: left + 4, y: y(budget) - 4 }, `budget ${size(budget)}`)],
    chart.stops.map(({ time, memory, stop }) =>
      svg("circle", { class: stopTone(stop.reason), cx: x(Math.min(1, (new Date(time) - from) / span)), cy: y(memory), r: 4.5 },
        svg("title", {}, `${clock(time)}: ${stop.server} stopped (${stop.reason}), giving back ${size(stop.freed)}`))));
  fill($("legend"), {}, "Stops:", [["good", "idle, old or no longer needed"], ["notice", "over a memory limit"], ["bad", "failed"]]
    .map(([tone, meaning]) => [" \u2002", html("span", { class: tone }, "●\u00a0"), meaning]));
}

function showServers({ servers, chart }) {
  const name = s => html("button", { "data-log": s.id || s.label, title: "Show its log" }, s.label);
  table($("servers"), [
    ["Server", "wide", s => [name(s), small([s.id, s.package, s.private && "in a host of its own"].filter(Boolean).join(" · "))]],
    ["State", "short", s => html("span", { class: stateTone(s.state) }, s.state)],
    ["Memory", "number", s => s.pids.length ? size(s.memory) : ""],
    ["Calls", "number", s => s.calls.toLocaleString()],
    ["Next", "short", s => s.in_flight ? `${s.in_flight} in flight` : s.next && `${s.next_reason} in ${duration(new Date(s.next) - new Date(chart.to))}`],
    ["Clients", "wide", s => [(s.used_by ?? []).map(c => client(c.name, c.pid)).join(", "), small(s.workspace)]],
  ], servers.toSorted((a, b) => b.memory - a.memory), "No server is running, and no host.",
  s => (s.last_error || s.problems || s.apart) && [small(s.apart), small(s.last_error, "bad"), small(s.problems?.join("\n"), "notice")]);
}

function showCalls({ calls, failures }) {
  table($("calls"), [
    ["Time", "short quiet", c => clock(c.time)],
    ["Client", "", c => client(c.client, c.client_pid)],
    ["Server", "", c => c.server],
    ["Tool", "wide", c => c.method === "tools/call" ? c.tool : `${c.method} ${c.tool}`],
    ["Took", "number", c => duration(c.duration_ms)],
    ["Answer", "number", c => size(c.response_bytes)],
    ["Outcome", "short", c => html("span", { class: { ok: "quiet", cancelled: "notice" }[c.outcome] ?? "bad" }, c.outcome)],
  ], ($("failed").checked ? failures : calls).toReversed(), "None in this time.", c => small(c.error, "bad"));
}

function offerLogs(chosen = $("logged").value) {
  const names = [...new Set([...latest.logs, chosen].filter(Boolean))];
  if (String(names) !== String([...$("logged").options].map(option => option.value))) {
    fill($("logged"), {}, names.map(name => html("option", { value: name }, name)));
  }
  $("logged").value = chosen || names[0];
  $("logged").hidden = !names.length;
}

async function get(path, query) {
  const response = await fetch(`${path}?${new URLSearchParams(query)}`);
  if (!response.ok) throw new Error(await response.text());
  return response;
}

async function showLog() {
  const log = $("log"), server = $("logged").value;
  const text = server && await (await get("log", { server })).text() || "Nothing has been logged yet.";
  if (server !== $("logged").value || server === log.dataset.server && text === log.textContent) return;
  const follows = log.dataset.server !== server || log.scrollTop + log.clientHeight > log.scrollHeight - 5;
  fill(log, { "data-server": server }, text);
  if (follows) log.scrollTop = log.scrollHeight;
}

async function refresh() {
  let trouble;
  try {
    latest = await (await get("overview", { span: $("span").value })).json();
    for (const show of [showFigures, showChart, showServers, showCalls]) show(latest);
    offerLogs();
    await showLog();
    const refused = latest.host?.config_error;
    trouble = [latest.trouble, refused && `The configuration was refused:\n${refused}`, latest.silent?.map(pid => `The host with pid ${pid} does not answer.`)];
  } catch (error) {
    trouble = [`This page is out of date, as “mcpherd ui” does not answer: ${error.message}`];
  }
  const text = trouble.flat().filter(Boolean).join("\n");
  fill($("trouble"), {}, text).hidden = !text;
}

$("span").onchange = $("logged").onchange = refresh;
$("failed").onchange = () => latest && showCalls(latest);
$("servers").onclick = async ({ target }) => {
  if (!target.dataset.log) return;
  offerLogs(target.dataset.log);
  await refresh();
  $("log").scrollIntoView({ block: "nearest" });
};
addEventListener("resize", () => latest && showChart(latest));
document.addEventListener("visibilitychange", () => document.hidden || refresh());

// A hidden tab asks for nothing, and text that is being selected stays put.
(async function poll() {
  if (!latest || !document.hidden && getSelection().isCollapsed) await refresh();
  setTimeout(poll, refreshEvery);
})();
