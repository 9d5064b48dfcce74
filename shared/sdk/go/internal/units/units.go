// Package units reads numbers, durations and sizes as the jetjob command line does.
package units

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	day     = 24 * time.Hour
	longest = 100 * 366 * day
)

var (
	term          = regexp.MustCompile(`^([0-9]+(?:\.[0-9]+)?)\s*([a-zA-Z]*)\s*`)
	sizeUnits     = map[string]int{"": 1, "b": 1, "kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30}
	durationUnits = map[string]time.Duration{
		"ms": time.Millisecond, "msec": time.Millisecond, "millis": time.Millisecond,
		"s": time.Second, "sec": time.Second, "secs": time.Second, "second": time.Second, "seconds": time.Second,
		"m": time.Minute, "min": time.Minute, "mins": time.Minute, "minute": time.Minute, "minutes": time.Minute,
		"h": time.Hour, "hr": time.Hour, "hrs": time.Hour, "hour": time.Hour, "hours": time.Hour,
		"d": day, "day": day, "days": day, "w": 7 * day, "week": 7 * day, "weeks": 7 * day,
	}
)

func Count(text string) (int, error) {
	count, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil {
		return 0, errors.New("write a whole number")
	}
	return count, nil
}

// Duration reads more than [time.ParseDuration] does: spaces, days, and units that are spelt out.
func Duration(text string) (time.Duration, error) {
	rest, total := strings.TrimSpace(text), 0.0
	for more := rest != "0"; more; more = rest != "" {
		found := term.FindStringSubmatch(rest)
		// M could mean minutes or months.
		if found == nil || found[2] == "M" || durationUnits[strings.ToLower(found[2])] == 0 {
			return 0, errors.New("write a duration such as 30s, 10m or 1h 30m")
		}
		number, _ := strconv.ParseFloat(found[1], 64)
		total += number * float64(durationUnits[strings.ToLower(found[2])])
		rest = rest[len(found[0]):]
	}
	if total > float64(longest) {
		return 0, errors.New("it must be 100 years or less")
	}
	return time.Duration(math.Round(total)), nil
}

func Size(text string) (int, error) {
	text = strings.TrimSpace(text)
	if found := term.FindStringSubmatch(text); found != nil && found[0] == text {
		number, err := strconv.Atoi(found[1])
		if unit := sizeUnits[strings.ToLower(found[2])]; err == nil && unit > 0 && number <= math.MaxInt/unit {
			return number * unit, nil
		}
	}
	return 0, errors.New("write a whole number of bytes, KiB, MiB or GiB, such as 16MiB")
}

func Switch(text string) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "1", "yes", "on":
		return true, nil
	case "false", "0", "no", "off":
		return false, nil
	}
	return false, errors.New("write true, false, 1, 0, yes, no, on or off")
}
