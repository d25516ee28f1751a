// Draws what agent-undo says, and forwards what the user types or presses. It decides nothing, and
// everything works without this file.

const COMMAND = 'agent-undo:agent-undo'
const TYPED = /^\/agent-undo(:agent-undo)?\s/
const RECORDED = /^(Edit|MultiEdit|Write|NotebookEdit|Bash|PowerShell|Monitor|mcp__.*)$/
const PAUSE = 250
const POLL = 2000
const MOST_RETRIES = 20
const HELD_UP = 1000 // milliseconds. A quicker start is not worth the cost of reporting it

let shown = { calls: {}, turns: {}, completion: true, review_key: true } // as `--display` last answered
let results = {} // what a pressed button has answered, by its row
let ended = [] // the calls that have ended since the last full answer
let unplaced = [] // and since the last turn's line
let placing = false
let watched // the size of the file that grows with every undo
const grouped = new Set() // the calls that the client draws in a group, with no result row
const calledAt = new Map() // when each call came that has yet to run
let latest = 0
let columns // the terminal's
let rowColumns // the conversation's, which are fewer beside a pane


async function run($, words, input, timeoutMs) {
  const [session, cwd, root] = await Promise.all([$.session.id(), $.session.cwd(), $.session.root()])
  const stdin = JSON.stringify({ session_id: session, cwd, ...input })
  const env = { CLAUDE_PROJECT_DIR: root, CLAUDE_CODE_SESSION_ID: session }
  return $.process.run([`${$.plugin.root}/bin/agent-undo`, ...words], { stdin, env, timeoutMs })
}

// Never awaited, and only once calls pause, so that no call waits for it.
function refresh($, pause = PAUSE, retries = MOST_RETRIES) {
  const mine = ++latest
  $.clock.after(pause, async () => {
    if (mine !== latest) return
    const session = await $.session.id()
    const asked = { ended, unplaced: placing ? [...unplaced] : [] }
    const result = await run($, ['--display'], asked, 30000).catch(() => undefined)
    if (!result || mine !== latest) return
    const isWhole = result.stdout.startsWith('{')
    const fresh = isWhole ? JSON.parse(result.stdout) : { status: '', warning: result.stdout.trim() }
    const kept = shown.session === session ? shown : {}
    const calls = { ...kept.calls, ...fresh.calls }
    shown = { ...shown, ...fresh, session, calls, turns: { ...kept.turns, ...fresh.turns } }
    $.ui.status(shown.warning || undefined)
    $.ui.invalidate('ui.render')
    if (fresh.is_behind && retries) refresh($, 2 * PAUSE, retries - 1)
    else {
      ended = []
      unplaced = unplaced.slice(asked.unplaced.length)
      placing = false
    }
    for (const id of fresh.place ?? []) await $.ui.place({ id }).catch(() => {})
  })
}

// An undo in another terminal raises no event here.
async function poll($) {
  const size = shown.watch && (await $.fs.stat(shown.watch).catch(() => undefined))?.size
  if (size && size !== watched) refresh($, 0)
  watched = size
}

async function start($, e, next) {
  if (e.isInteractive) $.clock.every(POLL, () => poll($))
  return thenRefresh($, e, next)
}


async function thenRefresh($, e, next) {
  const result = await next(e)
  refresh($)
  return result
}

async function timeCall($, e, next) {
  calledAt.set(e.tool_use_id, Date.now())
  try {
    return await next(e)
  } finally {
    calledAt.delete(e.tool_use_id)
  }
}

const isHeldUp = (call) => Date.now() - calledAt.get(call) > HELD_UP

// No command hook fires between a question's answer and the call.
async function forwardStart($, e) {
  const [env, session, cwd] = await Promise.all([$.process.hookEnv(), $.session.id(), $.session.cwd()])
  const held = [...calledAt.keys()].filter(isHeldUp)
  const call = { tool_use_id: e.tool_use_id, agent_id: e.agentId }
  const stdin = JSON.stringify({ hook_event_name: 'CallStart', session_id: session, cwd, ...call, held })
  await $.process.run([`${$.plugin.root}/bin/agent-undo`, 'hook'], { stdin, env, timeoutMs: 45000 })
}

async function aroundCall($, e, next) {
  const wasHeldUp = isHeldUp(e.tool_use_id)
  calledAt.delete(e.tool_use_id)
  if (wasHeldUp) await forwardStart($, e).catch(() => {})
  try {
    return await next(e)
  } finally {
    ended.push(e.tool_use_id)
    unplaced.push(e.tool_use_id)
    refresh($)
  }
}

async function afterTurn($, e, next) {
  const result = await next(e)
  placing ||= !e.agentId
  refresh($, 0)
  return result
}

function log($, lines) {
  lines.forEach((line) => $.ui.log(line))
}


async function switchTo($, answer) {
  await $.command.run({ command: 'resume', args: answer.resume })
  log($, answer.afterwards)
  if (answer.prompt) await $.prompt.fill({ text: answer.prompt, mode: 'replace' })
}

// It must not throw once the command may have run: the Python hook would then run it again.
async function ask($, input) {
  let answer
  $.clock.after(1000, () => answer || $.ui.status('working…'))
  try {
    const result = await run($, ['slash'], { columns: rowColumns ?? columns, has_terminal: true, ...input }, 600000)
    if (!result.stdout && !result.stderr) throw 'its process ended with no answer'
    answer = result.exitCode === 0 ? JSON.parse(result.stdout) : { text: result.stderr.trim() }
  } catch (error) {
    answer = { text: `the command did not finish (${error}). See /agent-undo doctor` }
  }
  if (answer.review) {
    const { argv, env, then } = answer.review
    const closed = await $.process.run(argv, { terminal: true, env }).catch(() => undefined)
    return ask($, { ...input, has_terminal: false, ...(closed && { ...then, status: closed.exitCode }) })
  }
  if (answer.resume) $.clock.after(50, () => switchTo($, answer).catch(() => {}))
  refresh($, 0)
  return answer.text
}

async function command($, e) {
  columns = e.presentation?.columns
  results = {}
  return { text: await ask($, { args: e.args }), isTextDisplayOnly: true }
}

let pressing = false

// One at a time, or a double click would run a command twice.
async function press($, args, show) {
  if (pressing) return
  pressing = true
  try {
    show(await ask($, { args, pressed: true }))
  } finally {
    pressing = false
  }
}

function controls($, e, id, { text, buttons, keys }) {
  const { Box, Button, Text } = $.ui.resolve(e)
  const show = (answer) => {
    results[id] = answer
    $.ui.invalidate('ui.render')
  }
  const button = ({ label, args }) =>
    h(Button, { key: `${id} ${label}`, label, dimColor: true, onPress: () => void press($, args, show) })
  const dim = (words, wrap) => words && h(Text, { dimColor: true, wrap }, words)
  const ways = canClick(e) ? buttons.map(button) : [dim(keys)]
  return h(Box, { flexDirection: 'column', paddingLeft: text ? 2 : 5 },
    h(Box, { gap: 1 }, dim(text, 'truncate-end'), h(Box, { gap: 1, flexShrink: 0 }, ...ways)),
    dim(results[id]))
}

// Outside the fullscreen layout, a row that has been printed takes no click.
const canClick = (e) => e.viewport?.isFullscreen !== false
const hasButtons = (e, call) => shown.undo_buttons && canClick(e) && shown.calls[call]?.buttons.length > 0

async function withButtons($, e, next) {
  const call = e.props.tool_use_id
  const isLastRow = e.component === (grouped.has(call) ? 'ToolUse' : 'ToolResult')
  if (!isLastRow || !hasButtons(e, call)) return next(e)
  const { Box } = $.ui.resolve(e)
  return h(Box, { flexDirection: 'column' }, await next(e), controls($, e, call, shown.calls[call]))
}

function unfolded($, e, next) {
  e.props.calls.forEach((call) => grouped.add(call.tool_use_id))
  const unfolds = e.props.calls.some((call) => hasButtons(e, call.tool_use_id))
  return next(unfolds ? { ...e, props: { ...e.props, isExpanded: true } } : e)
}

function measure($, e, next) {
  rowColumns = e.viewport?.columns
  return next(e)
}

function turnLine($, e, next) {
  const turn = e.props.plugin === $.plugin.name && shown.turns[e.props.id]
  return turn ? controls($, e, e.props.id, turn) : next(e)
}

function statusLine($, e, next) {
  if (!shown.status || e.props.text?.includes(shown.status)) return next(e)
  const text = [e.props.text, shown.status].filter(Boolean).join('\n')
  return next({ ...e, props: { ...e.props, text } })
}

async function complete($, e, next) {
  const others = await next(e)
  if (!shown.completion || !TYPED.test(e.text)) return others
  const result = await run($, ['--complete', e.text.slice(0, e.cursor)], {}, 5000).catch(() => undefined)
  const rows = (result?.stdout ?? '').split('\n').filter(Boolean).map((row) => row.split('\t'))
  return { suggestions: [...others.suggestions, ...rows.map(([text, description]) => ({ text, description }))] }
}

// A key's hook has no time to wait for a process.
function reviewKey($, e, next) {
  if (!shown.review_key) return next(e)
  $.clock.after(0, () => press($, 'review', (answer) => log($, answer.split('\n'))))
  return {}
}

export const register = (on) => {
  on('command.run', { command: COMMAND }, command)
  on('session.start', start)
  on('session.end', thenRefresh)
  on('classic.SessionStart', thenRefresh)
  on('tool.call', { tool: RECORDED }, timeCall)
  on('tool.run', { tool: RECORDED }, aroundCall)
  on('turn.complete', afterTurn)
  on('ui.render', { component: 'UserMessage' }, measure)
  on('ui.render', { component: 'CommandOutput' }, measure)
  on('ui.render', { component: 'ToolUse' }, withButtons)
  on('ui.render', { component: 'ToolResult' }, withButtons)
  on('ui.render', { component: 'ToolGroup' }, unfolded)
  on('ui.render', { component: 'Placed' }, turnLine)
  on('ui.render', { component: 'StatusLine' }, statusLine)
  on('prompt.autocomplete', complete)
  on('ui.key', { component: 'Prompt', key: 'ctrl+x u' }, reviewKey)
}
