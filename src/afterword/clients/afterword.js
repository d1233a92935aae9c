// Written by `afterword install`. Runs the hooks that ../afterword/hooks.json declares. A failure is silent.
import { execFile } from "node:child_process"
import { readFileSync } from "node:fs"
import { homedir } from "node:os"
import { join } from "node:path"

const HOOKS = join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "opencode/afterword/hooks.json")
const IS_SCRIPTED = process.argv.slice(2).includes("run")

function execute(event, payload) {
  const { matcher, hooks } = JSON.parse(readFileSync(HOOKS, "utf8")).hooks[event][0]
  if (matcher && !new RegExp(matcher).test(payload.tool_name)) return "{}"
  const { command, shell, timeout } = hooks[0]
  const [program, ...flags] = shell ? [shell, "-NoProfile", "-Command"] : ["/bin/sh", "-c"]
  return new Promise((resolve) => {
    const options = { timeout: timeout * 1000, windowsHide: true }
    const child = execFile(program, [...flags, command], options, (_, stdout) => resolve(stdout))
    child.stdin.on("error", () => {}).end(JSON.stringify(payload))
  })
}

// `opencode run` puts quotation marks around an argument that has a space.
const QUOTED = /^"((?:\\"|[^"])*)"(?=\s|$)/
const unquoted = (text) => text.replace(QUOTED, (_, inner) => inner.replaceAll('\\"', '"'))

export const Afterword = async ({ client, directory }) => {
  const sessions = new Map()
  let stops = Promise.resolve()

  function session(id) {
    // `starts` says why the start hook is due. It is empty once that has run.
    if (!sessions.has(id)) sessions.set(id, { starts: "resume", reply: new Map() })
    return sessions.get(id)
  }

  // A subagent has a session of its own, but the mode is that of the user's.
  async function identify(id) {
    const { data } = await client.session.get({ path: { id } })
    if (data.parentID) return { ...(await identify(data.parentID)), agent_id: id, agent_type: data.agent }
    const cannotAsk = data.permission?.some((one) => one.permission === "question" && one.action === "deny")
    return { session_id: id, cwd: directory, headless: Boolean(IS_SCRIPTED || cannotAsk) }
  }

  async function hook(event, id, fields) {
    try {
      const state = session(id)
      const who = (state.who ??= await identify(id))
      const name = event === "SessionStart" && who.agent_id ? "SubagentStart" : event
      const payload = { hook_event_name: name, ...who, turn_id: state.turn, ...fields }
      const answer = JSON.parse(await execute(name, payload))
      const toast = { message: answer.systemMessage, variant: "info" }
      if (toast.message) client.tui.showToast({ body: toast }).catch(() => {})
      return answer.hookSpecificOutput
    } catch {
      return undefined
    }
  }

  // Only a prompt or a tool's result can carry context, so the start hook waits for the next of those.
  async function context(event, id, fields) {
    await stops
    const source = session(id).starts
    session(id).starts = ""
    const opening = source && (await hook("SessionStart", id, { source }))
    const answers = [opening, await hook(event, id, fields)]
    return answers.map((answer) => answer?.additionalContext).filter(Boolean).join("\n\n")
  }

  return {
    "command.execute.before": async (input) => {
      session(input.sessionID).command = `/${input.command} ${input.arguments}`
    },

    "chat.message": async ({ sessionID }, { message, parts }) => {
      const state = session(sessionID)
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic).map((part) => part.text)
      const prompt = state.command || (IS_SCRIPTED ? typed.map(unquoted) : typed).join("\n")
      Object.assign(state, { command: "", turn: message.id, isOpen: true, answer: "" })
      state.reply.clear()
      const text = await context("UserPromptSubmit", sessionID, { prompt })
      if (!text || !parts.length) return
      const id = `${parts.at(-1).id}m` // parts are ordered by id
      parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true })
    },

    // Any exception here stops the call, and its message becomes the result. `hook` lets none out.
    "tool.execute.before": async (input, output) => {
      const call = { tool_name: input?.tool, tool_input: output?.args, source: session(input?.sessionID).starts }
      const answer = await hook("PreToolUse", input?.sessionID, call)
      if (answer?.permissionDecision === "deny") throw new Error(answer.permissionDecisionReason)
    },

    "tool.execute.after": async ({ tool, sessionID, args }, result) => {
      const isMcp = Array.isArray(result?.content)
      const ran = tool === "bash" ? { output: result?.output, exit_code: result?.metadata?.exit } : {}
      const call = { tool_name: tool, tool_input: args, is_mcp: isMcp, ...ran }
      const text = await context("PostToolUse", sessionID, call)
      if (text && isMcp) result.content.push({ type: "text", text })
      else if (text && result) result.output += `\n\n${text}`
    },

    event: async ({ event: { type, properties } }) => {
      if (!properties?.sessionID) return
      const { sessionID, info, part } = properties
      const state = session(sessionID)
      if (type === "session.created" && state.starts) state.starts = "startup"
      if (type === "session.compacted") state.starts = "compact"
      // Ids ascend. A summary is the work of compaction, not a reply.
      const isReply = type === "message.updated" && info.role === "assistant" && !info.summary
      if (isReply && info.id > state.answer) {
        state.answer = info.id
        state.reply.clear()
      }
      if (type === "message.part.updated" && part.type === "text" && part.messageID === state.answer) {
        state.reply.set(part.id, part.text)
      }
      if (type === "session.error") state.answer = "" // such as an interrupt, which leaves half a reply
      if (type === "session.idle" && state.isOpen) {
        state.isOpen = false
        const reply = state.answer ? [...state.reply.values()].join("\n") : ""
        const fields = { turn_id: state.turn, last_assistant_message: reply }
        stops = stops.then(() => hook("Stop", sessionID, fields))
      }
    },

    // OpenCode does not wait for `event`, and `opencode run` exits as soon as the session is idle.
    dispose: () => stops,
  }
}
