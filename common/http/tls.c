#include "common/http/tls.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/err.h>
#include <openssl/x509v3.h>
#include <poll.h>

#include "common/base/error.h"
#include "common/base/file.h"
#include "common/http/url.h"

/* For TLS 1.2. All of 1.3's have forward secrecy and authenticated encryption already. */
#define CIPHERS "ECDHE+AESGCM:ECDHE+CHACHA20"

const char *
tls_reason(void)
{
	unsigned long first = ERR_get_error();
	const char *text = ERR_SYSTEM_ERROR(first) ? strerror(ERR_GET_REASON(first))
	                                           : ERR_reason_error_string(first);

	ERR_clear_error();
	return text ? text : "OpenSSL gives no reason";
}

static int
no_passphrase(char *out UNUSED, int size UNUSED, int writing UNUSED, void *context UNUSED)
{
	return -1;
}

SSL_CTX *
tls_context(const SSL_METHOD *method)
{
	SSL_CTX *tls = SSL_CTX_new(method);

	if (!tls || !SSL_CTX_set_cipher_list(tls, CIPHERS) ||
	    (SSL_CTX_get_min_proto_version(tls) < TLS1_2_VERSION &&
	        !SSL_CTX_set_min_proto_version(tls, TLS1_2_VERSION))) {
		error_set(STATUS_ERROR, "TLS: %s", tls_reason());
		SSL_CTX_free(tls);
		return NULL;
	}
	SSL_CTX_set_options(tls, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
	SSL_CTX_set_session_cache_mode(tls, SSL_SESS_CACHE_OFF);
	SSL_CTX_set_num_tickets(tls, 0);
	SSL_CTX_set_default_passwd_cb(tls, no_passphrase);
	SSL_CTX_set_mode(tls, SSL_MODE_RELEASE_BUFFERS);
	/* Or a peer that sends key updates without end would keep one SSL_read() from returning. */
	SSL_CTX_clear_mode(tls, SSL_MODE_AUTO_RETRY);
	return tls;
}

SSL_CTX *
tls_server(const char *certificate, const char *key)
{
	SSL_CTX *tls = tls_context(TLS_server_method());

	if (!tls)
		return NULL;
	if (SSL_CTX_use_certificate_chain_file(tls, certificate) != 1)
		error_set(
		    STATUS_INVALID, "%s: no TLS certificate in PEM: %s", certificate, tls_reason());
	else if (SSL_CTX_use_PrivateKey_file(tls, key, SSL_FILETYPE_PEM) != 1 ||
	    SSL_CTX_check_private_key(tls) != 1)
		error_set(STATUS_INVALID, "%s: not the key of %s in unencrypted PEM: %s", key,
		    certificate, tls_reason());
	else
		return tls;
	SSL_CTX_free(tls);
	return NULL;
}

SSL_CTX *
tls_client(const char *roots)
{
	SSL_CTX *tls = tls_context(TLS_client_method());

	if (!tls)
		return NULL;
	SSL_CTX_set_verify(tls, SSL_VERIFY_PEER, NULL);
	/* So that the file can pin a server's own certificate, whoever issued that. */
	if (roots)
		X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(tls), X509_V_FLAG_PARTIAL_CHAIN);
	if (roots ? SSL_CTX_load_verify_file(tls, roots) : SSL_CTX_set_default_verify_paths(tls))
		return tls;
	error_set(STATUS_INVALID, "%s: no TLS certificate in PEM: %s",
	    roots ? roots : "the system's roots", tls_reason());
	SSL_CTX_free(tls);
	return NULL;
}

/* OpenSSL has read its file of roots by now, but looks in its directory as it needs to. */
void
tls_confine(bool system_roots, void (*how)(const struct place *, size_t))
{
	const char *named = getenv(X509_get_default_cert_dir_env());
	AUTO_BUF struct buf list = { 0 };
	struct place places[8];
	size_t n = 0;

	if (system_roots)
		buf_puts(&list, named ? named : X509_get_default_cert_dir());
	for (char *rest = buf_cstr(&list); rest && n < LEN(places); n++)
		places[n] =
		    (struct place){ open(strsep(&rest, ":"), O_PATH | O_CLOEXEC), MAY_READ };
	how(places, n);
	while (n)
		close_fd(&places[--n].dir);
}

bool
tls_expect(SSL *ssl, const char *host)
{
	SSL_set_hostflags(
	    ssl, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS | X509_CHECK_FLAG_NEVER_CHECK_SUBJECT);
	return (host_is_address(host)
	               ? X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), host)
	               : SSL_set1_host(ssl, host) && SSL_set_tlsext_host_name(ssl, host)) ||
	    fail(STATUS_ERROR, "TLS: %s", tls_reason());
}

bool
tls_covers(SSL_CTX *tls, const char *host)
{
	X509 *certificate = SSL_CTX_get0_certificate(tls);

	return (host_is_address(host) ? X509_check_ip_asc(certificate, host, 0)
	                              : X509_check_host(certificate, host, 0, 0, NULL)) == 1;
}

short
tls_wants(SSL *ssl, int result)
{
	int cause = errno, error = SSL_get_error(ssl, result);
	long verdict = SSL_get_verify_result(ssl);

	if (error == SSL_ERROR_WANT_READ)
		return POLLIN;
	if (error == SSL_ERROR_WANT_WRITE)
		return POLLOUT;
	if (verdict != X509_V_OK)
		error_set(STATUS_FORGED, "its TLS certificate is not trusted: %s",
		    X509_verify_cert_error_string(verdict));
	else if (error == SSL_ERROR_SSL &&
	    ERR_GET_REASON(ERR_peek_error()) != SSL_R_UNEXPECTED_EOF_WHILE_READING)
		error_set(STATUS_ERROR, "TLS: %s", tls_reason());
	else
		error_set(STATUS_ERROR, "%s",
		    error == SSL_ERROR_SYSCALL && cause ? strerror(cause)
		                                        : "the connection was closed early");
	ERR_clear_error();
	return 0;
}
