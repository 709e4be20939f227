#include "common/authority/host.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <netinet/in.h>
#include <stdio.h>
#include <sys/socket.h>

#include "common/base/error.h"
#include "common/base/text.h"

enum {
	LONGEST_PART = 63
};

static bool
parse_ipv6(struct host *h)
{
	char text[INET6_ADDRSTRLEN];
	struct in6_addr address;

	if (inet_pton(AF_INET6, h->name, &address) != 1)
		return fail(
		    STATUS_INVALID, "what is in brackets must be an IPv6 address, with no zone");
	if (IN6_IS_ADDR_V4MAPPED(&address))
		inet_ntop(AF_INET, &address.s6_addr[12], h->name, sizeof(h->name));
	else
		snprintf(h->name, sizeof(h->name), "[%s]",
		    inet_ntop(AF_INET6, &address, text, sizeof(text)));
	return true;
}

/* Resolvers take a name whose last part is a number for an address, in octal or hexadecimal too. */
static bool
ends_in_number(const char *name)
{
	const char *last = strrchr(name, '.') ? strrchr(name, '.') + 1 : name;

	return strncmp(last, "0x", 2) == 0 ? !last[2 + strspn(last + 2, "0123456789abcdef")]
	                                   : !last[strspn(last, "0123456789")];
}

static bool
parse_name(struct host *h)
{
	size_t n;
	struct in_addr address;

	for (const char *part = h->name;; part += n + 1) {
		n = strspn(part, "abcdefghijklmnopqrstuvwxyz0123456789-_");
		if ((unsigned char)part[n] > 127)
			return fail(
			    STATUS_INVALID, "write a host's name in ASCII, in its xn-- form");
		if (n == 0 || n > LONGEST_PART || (part[n] && part[n] != '.'))
			return fail(STATUS_INVALID,
			    "a host is a name such as example.com, or an address, perhaps with "
			    ":PORT");
		if (!part[n])
			break;
	}
	if (!ends_in_number(h->name))
		return true;
	return (inet_aton(h->name, &address) &&
	           inet_ntop(AF_INET, &address, h->name, sizeof(h->name))) ||
	    fail(STATUS_INVALID, "the host ends in a number, but is no IPv4 address");
}

static bool
parse_port(struct str text, int *port)
{
	int64_t number;

	while (text.n > 1 && *text.p == '0')
		text = str_from(text, 1);
	if (!text_to_int(text, &number) || number < 1 || number > UINT16_MAX)
		return fail(STATUS_INVALID,
		    "a port is a number from 1 to 65535; give no scheme or path, and put an IPv6 "
		    "address in brackets");
	*port = (int)number;
	return true;
}

bool
host_parse(struct str text, struct host *h)
{
	bool bracketed = str_skip(&text, "[");
	struct str name = text;

	*h = (struct host){ 0 };
	if (bracketed && (!str_cut(&text, ']', &name) || (text.n && *text.p != ':')))
		return fail(STATUS_INVALID, "an IPv6 address is written [ADDRESS]:PORT");
	if ((bracketed ? str_skip(&text, ":") : str_cut(&text, ':', &name)) &&
	    !parse_port(text, &h->port))
		return false;
	if (!bracketed && name.n > 1 && name.p[name.n - 1] == '.')
		name.n--;
	if (name.n > HOST_NAME_LIMIT || (name.n && memchr(name.p, '\0', name.n)))
		return fail(STATUS_INVALID, "a host's name has at most %d bytes, and no NUL",
		    HOST_NAME_LIMIT);
	for (size_t i = 0; i < name.n; i++)
		h->name[i] = (char)tolower((unsigned char)name.p[i]);
	return bracketed ? parse_ipv6(h) : parse_name(h);
}

bool
host_pattern_parse(struct str text, struct host *h)
{
	bool wild = str_skip(&text, "*.");

	if (!host_parse(text, h))
		return false;
	if (!wild)
		return true;
	if (*h->name == '[' || ends_in_number(h->name) || strlen(h->name) + 2 > HOST_NAME_LIMIT)
		return fail(STATUS_INVALID, "\"*.\" goes before a name, such as *.example.com");
	memmove(h->name + 2, h->name, strlen(h->name) + 1);
	h->name[0] = '*';
	h->name[1] = '.';
	return true;
}

const char *
host_text(struct arena *arena, const struct host *h)
{
	return h->port ? arena_printf(arena, "%s:%d", h->name, h->port)
	               : arena_str(arena, str(h->name));
}

bool
host_name_matches(const struct host *pattern, const char *name)
{
	if (*pattern->name != '*')
		return streq(pattern->name, name);

	size_t n = strlen(name), tail = strlen(pattern->name + 1);
	return n > tail && streq(name + n - tail, pattern->name + 1);
}

bool
host_covers(const struct host *pattern, const struct host *h)
{
	return host_name_matches(pattern, h->name) &&
	    (pattern->port == h->port ||
	        (!pattern->port && (h->port == HTTP_PORT || h->port == HTTPS_PORT)));
}

bool
hosts_cover(const struct json *list, const struct host *h)
{
	struct host pattern;

	for (size_t i = 0; i < json_count(list); i++) {
		const char *text = json_to_text(json_item(list, i));

		if (text && host_pattern_parse(str(text), &pattern) && host_covers(&pattern, h))
			return true;
	}
	return false;
}
