# The plugin's launcher: find the program, or let the turn go on without it.

# Both clients set CLAUDE_PLUGIN_ROOT; only Codex also sets PLUGIN_ROOT.
harness=claude
[ "$PLUGIN_ROOT" = "$CLAUDE_PLUGIN_ROOT" ] && harness=codex

# A project may enable the plugin for someone who has run `afterword install`. Claude Code would run both hooks,
# so this one gives way. Copilot and Qwen Code load its plugins too, but not the user's hooks.
home=${CLAUDE_CONFIG_DIR:-$HOME/.claude}
if [ "$harness$COPILOT_PROJECT_DIR$QWEN_PROJECT_DIR" = claude ] && [ -x "$home/afterword/afterword-hook" ] &&
  grep -qs " $1 --harness claude" "$home/settings.json"; then
  echo '{"continue": true}'
  exit
fi

# Hooks start in the user's project, which must supply neither the program nor a module.
unset PYTHONPATH
search="$PATH:$HOME/.local/bin"
set -f
IFS=:
for folder in $search; do
  case $folder in
    /*) [ -x "$folder/afterword-hook" ] && exec "$folder/afterword-hook" "$1" --harness "$harness" ;;
  esac
done

hint="Afterword's plugin cannot find the afterword-hook program, so memory is off. In a clone of Afterword, run: pipx install ."
echo "$hint" >&2
if [ "$1" = SessionStart ]; then
  echo "{\"continue\": true, \"systemMessage\": \"$hint\"}"
else
  echo '{"continue": true}'
fi
