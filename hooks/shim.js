// Wiring for what command hooks cannot do: native command output, a status line with no set-up,
// and switching the conversation. Everything works without this file.

async function run($, job, input, timeoutMs) {
  const [session, cwd, root] = await Promise.all([$.session.id(), $.session.cwd(), $.session.root()])
  const stdin = JSON.stringify({ session_id: session, cwd, ...input })
  const env = { CLAUDE_PROJECT_DIR: root }
  return $.process.run([`${$.plugin.root}/bin/agent-undo`, job], { stdin, env, timeoutMs })
}

let latest = 0

// Never awaited, and only once calls pause, so that no call waits for the status line.
function refreshStatus($) {
  const mine = ++latest
  $.clock.after(250, async () => {
    if (mine !== latest) return
    const result = await run($, 'statusline', {}, 30000).catch(() => undefined)
    if (result) $.ui.status(result.stdout.trim() || undefined)
  })
}

async function thenRefresh($, e, next) {
  const result = await next(e)
  refreshStatus($)
  return result
}

async function switchTo($, answer) {
  await $.command.run({ command: 'resume', args: answer.resume })
  answer.afterwards.forEach((line) => $.ui.log(line))
  if (answer.prompt) await $.prompt.fill({ text: answer.prompt, mode: 'replace' })
}

// It must not throw once the command may have run: the Python hook would then run it again.
async function command($, e) {
  let answer
  $.clock.after(1000, () => answer || $.ui.status('working…'))
  try {
    const result = await run($, 'slash', { args: e.args }, 600000)
    answer = result.exitCode === 0 ? JSON.parse(result.stdout) : { text: result.stderr.trim() }
  } catch (error) {
    answer = { text: `the command did not finish (${error}). See /agent-undo doctor` }
  }
  if (answer.resume) $.clock.after(50, () => switchTo($, answer).catch(() => {}))
  refreshStatus($)
  return { text: answer.text }
}

export const register = (on) => {
  on('command.run', { command: 'agent-undo:agent-undo' }, command)
  on('session.start', thenRefresh)
  on('turn.complete', thenRefresh)
  on('classic.SessionStart', thenRefresh)
  on('classic.PostToolUse', thenRefresh)
  on('classic.PostToolUseFailure', thenRefresh)
}
