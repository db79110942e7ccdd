package toolcall

import (
	"toolchat/internal/chat"
	"toolchat/internal/registry"
)

// repeats reports whether a call has come back with the same result limit times
// running. Polling goes on while its result changes, and a call that comes back
// only now and then is no loop. One step may lie between, as when two calls alternate.
func repeats(run *Run, limit int) bool {
	if len(run.Steps) < limit {
		return false
	}
	type streak struct {
		result           string
		length, lastStep int
	}
	streaks := map[[2]string]streak{}
	latest := len(run.Steps)
	for _, entry := range run.Entries {
		if entry.Result == nil || entry.Result.Execution.Step <= latest-2*limit {
			continue
		}
		execution := &entry.Result.Execution
		call := [2]string{execution.Name, registry.CanonicalArgs(execution.Args)}
		now, before := streak{contentOf(entry.Result.Message), 1, execution.Step}, streaks[call]
		if before.lastStep == now.lastStep {
			continue
		}
		if before.result == now.result && now.lastStep-before.lastStep <= 2 {
			now.length = before.length + 1
		}
		if streaks[call] = now; now.length >= limit && now.lastStep == latest {
			return true
		}
	}
	return false
}

func contentOf(message chat.Message) string {
	for name, value := range chat.Members(message.JSON()) {
		if name == "content" {
			return value
		}
	}
	return ""
}
