//go:build !linux

package provider

import "time"

func (*socket) doze(pause time.Duration) { time.Sleep(pause) }
