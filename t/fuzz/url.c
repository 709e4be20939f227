/* URLs, hosts and addresses. The one spelling of each is its own spelling. */
#include "common/authority/url.h"
#include "common/egress/address.h"
#include "common/http/url.h"
#include "t/fuzz/lib/fuzz.h"

static void
read_host(struct arena *arena, struct str input)
{
	struct host host, again;
	struct endpoint at = { .port = 1 };
	AUTO_BUF struct buf text = { 0 };

	if (host_parse(input, &host)) {
		MUST(host_parse(str(host_text(arena, &host)), &again));
		MUST(streq(host.name, again.name) && host.port == again.port);
		name_is_internal(host.name);
	}
	if (host_pattern_parse(input, &host))
		MUST(host_covers(&host, &host));
	if (endpoint_parse(input, &at))
		endpoint_write(&text, &at);
}

void
fuzz(struct arena *arena, struct str input)
{
	struct web_url url, again;
	struct url plain;

	read_host(arena, input);
	url_parse(arena_str(arena, input), &plain);
	if (!web_url_parse(arena, input, &url))
		return;
	MUST(*url.path == '/' && !strpbrk(url.text, " \r\n"));
	url_path_as_served(arena, url.path);
	if (strlen(url.text) < WEB_URL_MAX)
		MUST(web_url_parse(arena, str(url.text), &again) && streq(url.text, again.text));
}
