package main

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// section is a Markdown heading, a line about it and a table, whose first row is its head.
func section(title, about string, rows [][]string) string {
	return fmt.Sprintf("\n### %s\n\n%s.\n", title, about) + table(rows)
}

func table(rows [][]string) string {
	var text strings.Builder
	text.WriteString("\n")
	for i, row := range rows {
		text.WriteString("| " + strings.Join(row, " | ") + " |\n")
		if i == 0 {
			text.WriteString(strings.Repeat("|---", len(row)) + "|\n")
		}
	}
	return text.String()
}

func verdict(target string, met bool) string {
	if met {
		return "\nTarget: " + target + ". Met.\n"
	}
	return "\nTarget: " + target + ". **Missed.**\n"
}

// threeDigits rounds a number below 1,000 to three significant digits.
func threeDigits(value float64) string {
	if value >= 100 {
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	return strconv.FormatFloat(value, 'g', 3, 64)
}

func duration(d time.Duration) string {
	switch {
	case d < time.Millisecond:
		return threeDigits(float64(d)/float64(time.Microsecond)) + " µs"
	case d < time.Second:
		return threeDigits(float64(d)/float64(time.Millisecond)) + " ms"
	}
	return threeDigits(d.Seconds()) + " s"
}

func size(bytes int64) string { return humanize.Bytes(uint64(max(bytes, 0))) }

// saving words the ratio of a baseline's cost to another.
func saving(ratio float64) string {
	if ratio >= 1 {
		return threeDigits(ratio) + "x less"
	}
	return threeDigits(1/ratio) + "x more"
}
