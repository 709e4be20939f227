#include "common/base/clock.h"

struct timestamp
timestamp(time_t when)
{
	struct timestamp out = { "" };
	struct tm tm;

	if (gmtime_r(&when, &tm))
		strftime(out.s, sizeof(out.s), "%Y-%m-%dT%H:%M:%SZ", &tm);
	return out;
}

struct timestamp
timestamp_now(void)
{
	static _Thread_local time_t last;
	static _Thread_local struct timestamp text;
	time_t now = time(NULL);

	if (now != last || !*text.s)
		text = timestamp(last = now);
	return text;
}

static int64_t
to_ms(struct timespec t)
{
	return (int64_t)t.tv_sec * 1000 + t.tv_nsec / 1000000;
}

int64_t
monotonic_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return to_ms(now);
}

bool
changed_just_now(struct timespec ctime)
{
	/* The kernel's file clock ticks every 10 ms at worst; some file systems keep only seconds.
	 */
	int64_t tick_ms = ctime.tv_nsec ? 20 : 2020;
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return ctime.tv_sec > now.tv_sec || to_ms(ctime) + tick_ms > to_ms(now);
}
