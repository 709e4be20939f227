#include "common/http/message.h"

#include "common/base/error.h"
#include "common/base/text.h"

#define refuse(m, status, ...) ((m)->refusal = (status), fail(STATUS_INVALID, __VA_ARGS__))

static int
on_target(llhttp_t *parser, const char *p, size_t n)
{
	struct http_message *m = parser->data;

	buf_put(&m->target, bytes(p, n));
	return HPE_OK;
}

/* Trailers are dropped, so that none can pass for a header. */
static int
on_field(llhttp_t *parser, const char *p, size_t n)
{
	struct http_message *m = parser->data;

	if (!m->head_done)
		buf_put(&m->fields, bytes(p, n));
	return HPE_OK;
}

static int
on_field_end(llhttp_t *parser)
{
	return on_field(parser, "", 1);
}

static bool
body_fits(struct http_message *m, uint64_t size)
{
	return m->streamed || size <= m->body_max ||
	    refuse(m, HTTP_STATUS_PAYLOAD_TOO_LARGE, "the body is over %zu bytes", m->body_max);
}

static bool
head_is_sound(struct http_message *m)
{
	const llhttp_t *parser = &m->parser;
	struct str value;
	size_t hosts = http_header(m, "Host", &value);

	if (parser->http_major != 1)
		return refuse(m, HTTP_STATUS_HTTP_VERSION_NOT_SUPPORTED, "it is not HTTP/1");
	if (parser->type == HTTP_REQUEST && (hosts > 1 || (!hosts && parser->http_minor > 0)))
		return refuse(m, HTTP_STATUS_BAD_REQUEST, "there must be one Host header");
	if (http_header(m, "Transfer-Encoding", &value) &&
	    (!http_header_is(m, "Transfer-Encoding", "chunked") || parser->http_minor == 0))
		return refuse(m, HTTP_STATUS_BAD_REQUEST,
		    "the only transfer coding is that of HTTP/1.1, chunked");
	return body_fits(m, parser->content_length);
}

static int
on_head_end(llhttp_t *parser)
{
	struct http_message *m = parser->data;

	m->method = llhttp_method_name(parser->method);
	m->status = parser->status_code;
	m->keep_alive =
	    parser->http_minor > 0 && !parser->upgrade && llhttp_should_keep_alive(parser);
	m->head_done = head_is_sound(m);
	return m->head_done ? m->no_body : -1; /* to llhttp, 1 means that no body follows */
}

static int
on_body(llhttp_t *parser, const char *p, size_t n)
{
	struct http_message *m = parser->data;

	if (!body_fits(m, m->body.n + n))
		return -1;
	buf_put(&m->body, bytes(p, n));
	m->framing = m->streamed ? 0 : m->framing;
	return HPE_OK;
}

static int
on_end(llhttp_t *parser)
{
	struct http_message *m = parser->data;

	m->done = true;
	return HPE_PAUSED;
}

static const llhttp_settings_t callbacks = {
	.on_url = on_target,
	.on_header_field = on_field,
	.on_header_field_complete = on_field_end,
	.on_header_value = on_field,
	.on_header_value_complete = on_field_end,
	.on_headers_complete = on_head_end,
	.on_body = on_body,
	.on_message_complete = on_end,
};

void
http_message_free(struct http_message *m)
{
	buf_free(&m->target);
	buf_free(&m->fields);
	buf_free(&m->body);
}

void
http_message_start(struct http_message *m, llhttp_type_t type, size_t body_max)
{
	http_message_free(m);
	*m = (struct http_message){ .body_max = body_max, .head_max = HTTP_HEAD_MAX };
	llhttp_init(&m->parser, type, &callbacks);
	m->parser.data = m;
}

/*
 * Strict as it is, llhttp takes folded or nameless headers and some bare LFs, which peers read
 * differently.
 */
static bool
line_is_sound(struct http_message *m, struct str part)
{
	char before_last = part.n > 1 ? part.p[part.n - 2] : m->last;

	if (m->last == '\n' && (*part.p == ' ' || *part.p == '\t'))
		return refuse(m, HTTP_STATUS_BAD_REQUEST, "a header is folded");
	if (m->last == '\n' && *part.p == ':')
		return refuse(m, HTTP_STATUS_BAD_REQUEST, "a header has no name");
	m->last = part.p[part.n - 1];
	if (m->last == '\n' && before_last != '\r')
		return refuse(
		    m, HTTP_STATUS_BAD_REQUEST, "a line of the head does not end in CRLF");
	m->head_size += part.n;
	return m->head_size <= m->head_max ||
	    refuse(m, HTTP_STATUS_REQUEST_HEADER_FIELDS_TOO_LARGE, "the head is over %zu bytes",
	        m->head_max);
}

static bool
execute(struct http_message *m, struct str *data, size_t n)
{
	size_t before = m->body.n;
	llhttp_errno_t error = llhttp_execute(&m->parser, data->p, n);

	if (m->done)
		n = (size_t)(llhttp_get_error_pos(&m->parser) - data->p);
	else if (error != HPE_OK)
		return !m->refusal &&
		    refuse(m, HTTP_STATUS_BAD_REQUEST, "bad HTTP: %s",
		        llhttp_get_error_reason(&m->parser));
	*data = str_from(*data, n);
	m->framing += n - (m->body.n - before);
	/* Chunk extensions and trailers are not kept, but must end too. */
	return m->framing <= m->head_max + m->body_max ||
	    refuse(m, HTTP_STATUS_PAYLOAD_TOO_LARGE, "the body's framing is over %zu bytes",
	        m->body_max);
}

bool
http_feed(struct http_message *m, struct str *data)
{
	bool to_head_end = m->streamed && !m->head_done;

	while (data->n && !m->done && !(to_head_end && m->head_done)) {
		const char *end = m->head_done ? NULL : memchr(data->p, '\n', data->n);
		size_t n = end ? (size_t)(end - data->p) + 1 : data->n;

		if ((!m->head_done && !line_is_sound(m, bytes(data->p, n))) || !execute(m, data, n))
			return false;
	}
	return true;
}

bool
http_feed_end(struct http_message *m)
{
	llhttp_finish(&m->parser);
	return m->done || refuse(m, HTTP_STATUS_BAD_REQUEST, "the connection was closed early");
}

bool
http_next_header(struct str *rest, struct str *name, struct str *value)
{
	if (!str_cut(rest, '\0', name) || !str_cut(rest, '\0', value))
		return false;
	while (value->n && (value->p[value->n - 1] == ' ' || value->p[value->n - 1] == '\t'))
		value->n--;
	return true;
}

size_t
http_header(const struct http_message *m, const char *wanted, struct str *value)
{
	struct str rest = buf_str(&m->fields), name, text;
	size_t count = 0;

	*value = str("");
	while (http_next_header(&rest, &name, &text)) {
		if (!text_is_word(name, wanted))
			continue;
		*value = text;
		count++;
	}
	return count;
}

bool
http_header_is(const struct http_message *m, const char *name, const char *wanted)
{
	struct str value;

	return http_header(m, name, &value) == 1 && text_is_word(value, wanted);
}
