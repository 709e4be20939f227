/* TLS 1.2 and later, from OpenSSL, on sockets that don't block. Callers ignore SIGPIPE. */
#pragma once

#include <openssl/ssl.h>

#include "common/base/buf.h"
#include "common/walls/landlock.h"

enum {
	TLS_RECORD_SIZE = 16 * KiB
};

SSL_CTX *tls_context(const SSL_METHOD *);
/* Both files are PEM; the first may hold a chain. */
SSL_CTX *tls_server(const char *certificate, const char *key);
/* It trusts the certificates in this file alone; or, given NULL, the system's. */
SSL_CTX *tls_client(const char *roots);
/* Confine a client in this way, keeping the system's roots if it trusts those. */
void tls_confine(bool system_roots, void (*how)(const struct place *, size_t));
/* Demand a certificate for this DNS name or IP address. */
bool tls_expect(SSL *, const char *host);

/*
 * After an SSL call that did not succeed: what to poll for, or 0 once it has called fail().
 * The status is STATUS_FORGED if the peer's certificate is the cause.
 */
short tls_wants(SSL *, int result);
/* Why OpenSSL last failed. This empties its queue of errors. */
const char *tls_reason(void);

/* What signs a certificate. Without a certificate of its own, the key signs for itself. */
struct issuer {
	EVP_PKEY *key;
	X509 *certificate;
};

/* A server's certificate for these names and addresses; or with none, an authority's. */
X509 *tls_certify(struct issuer, EVP_PKEY *key, const char *const *hosts, size_t count);
/* Append, in PEM, a new P-256 key and a certificate by it for these names and addresses. */
bool tls_self_sign(
    const char *const *hosts, size_t count, struct buf *certificate, struct buf *key);
/* Is the server's certificate for this name or address? */
bool tls_covers(SSL_CTX *, const char *host);
