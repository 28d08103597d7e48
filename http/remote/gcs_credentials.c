/* Google's application default credentials. docs/scale.md lists the sources in their order. */
#include <errno.h>
#include <gnutls/abstract.h>

#include "analyzer/base/base64.h"
#include "analyzer/base/env.h"
#include "analyzer/base/text.h"
#include "http/remote/credentials.h"

enum { ASSERTION_SECONDS = 3600 };

static bool take_token(const TransferReply *reply, Credentials *credentials, Error *err) {
    cJSON *answer = json_parse(buffer_bytes(&reply->body));
    const char *token = json_member_text(answer, "access_token");
    const cJSON *seconds = cJSON_GetObjectItemCaseSensitive(answer, "expires_in");
    bool ok = false;
    if (token && transfer_succeeded(reply))
        ok = credentials_set(credentials->token, token, err);
    else if (reply->status == 400 || reply->status == 401)
        error_fill(err, ERROR_FORBIDDEN, -1,
                   "the credentials from %s have expired or were revoked; renew them, as with 'gcloud auth "
                   "application-default login'",
                   credentials->origin);
    else
        error_fill(err, ERROR_REMOTE, -1, "no token was given for the credentials from %s (HTTP %ld)",
                   credentials->origin, reply->status);
    credentials->expires = cJSON_IsNumber(seconds) ? time(NULL) + seconds->valueint : 0;
    cJSON_Delete(answer);
    return ok;
}

/* ---- From a file ---- */

static void put_base64url(Buffer *out, Bytes bytes) {
    size_t start = out->size;
    base64_encode(out, bytes);
    while (out->size > start && out->data[out->size - 1] == '=')
        out->size--;
    for (size_t i = start; i < out->size; i++)
        out->data[i] = (char)(out->data[i] == '+' ? '-' : out->data[i] == '/' ? '_' : out->data[i]);
}

/* Signs what `out` has from `start` on with RS256, and appends the signature. */
static bool put_signature(Buffer *out, size_t start, const char *pem) {
    gnutls_privkey_t key = NULL;
    gnutls_datum_t text = {(unsigned char *)pem, (unsigned)strlen(pem)}, signature = {0};
    gnutls_datum_t signed_part = {(unsigned char *)out->data + start, (unsigned)(out->size - start)};
    bool ok = gnutls_privkey_init(&key) >= 0 &&
              gnutls_privkey_import_x509_raw(key, &text, GNUTLS_X509_FMT_PEM, NULL, 0) >= 0 &&
              gnutls_privkey_sign_data2(key, GNUTLS_SIGN_RSA_SHA256, 0, &signed_part, &signature) >= 0;
    buffer_putc(out, '.');
    put_base64url(out, (Bytes){signature.data, signature.size});
    gnutls_free(signature.data);
    gnutls_privkey_deinit(key);
    return ok;
}

static bool put_assertion(Buffer *form, const cJSON *file, const char *audience, Error *err) {
    const char *email = json_member_text(file, "client_email");
    long long now = time(NULL);
    Buffer claims = {0};
    buffer_puts(&claims, "{\"scope\":\"https://www.googleapis.com/auth/devstorage.read_write\",\"iss\":");
    buffer_json_string(&claims, email ? email : "");
    buffer_puts(&claims, ",\"aud\":");
    buffer_json_string(&claims, audience);
    buffer_printf(&claims, ",\"iat\":%lld,\"exp\":%lld}", now, now + ASSERTION_SECONDS);
    buffer_puts(form, "grant_type=urn%3Aietf%3Aparams%3Aoauth%3Agrant-type%3Ajwt-bearer&assertion=");
    size_t start = form->size;
    put_base64url(form, text_bytes("{\"alg\":\"RS256\",\"typ\":\"JWT\"}"));
    buffer_putc(form, '.');
    put_base64url(form, text_bytes(buffer_text(&claims)));
    bool ok = (!form->failed && !claims.failed) || error_memory(err);
    buffer_free(&claims);
    return ok && (put_signature(form, start, json_member_text(file, "private_key")) ||
                  error_set(err, ERROR_FORBIDDEN, "the private key of the service account cannot be used"));
}

static void put_refresh_token(Buffer *form, const cJSON *file) {
    buffer_puts(form, "grant_type=refresh_token");
    for (const char *const *name = LIST("client_id", "client_secret", "refresh_token"); *name; name++) {
        const char *value = json_member_text(file, *name);
        buffer_printf(form, "&%s=", *name);
        transfer_escape(form, value ? value : "", "");
    }
}

static bool exchange_file(Buffer *text, Credentials *credentials, Error *err) {
    cJSON *file = json_parse(text_bytes(buffer_text(text)));
    const char *given = json_member_text(file, "token_uri"),
               *url = given ? given : "https://oauth2.googleapis.com/token";
    Transfer transfer = {0};
    TransferReply reply = {0};
    Buffer form = {0};
    bool ok = true;
    if (json_member_text(file, "refresh_token"))
        put_refresh_token(&form, file);
    else if (json_member_text(file, "private_key"))
        ok = put_assertion(&form, file, url, err);
    else
        ok =
            error_set(err, ERROR_FORBIDDEN,
                      "the file of %s has neither a user's refresh token nor a service account's key. For other kinds, "
                      "set CLOUDSDK_AUTH_ACCESS_TOKEN=$(gcloud auth print-access-token)",
                      credentials->origin);
    ok = ok && (!form.failed || error_memory(err));
    if (ok) {
        buffer_puts(&transfer.url, url);
        transfer.body = text_bytes(buffer_text(&form));
        ok = transfer_run(&transfer, &reply, err) && take_token(&reply, credentials, err);
    }
    buffer_free(&reply.body);
    buffer_free(&form);
    cJSON_Delete(file);
    return ok;
}

/* Leaves `origin` NULL if there is none. */
static bool find_file(Buffer *text, Credentials *credentials, Error *err) {
    const char *named = env_setting("GOOGLE_APPLICATION_CREDENTIALS");
    const char *folder = env_setting("CLOUDSDK_CONFIG"), *home = env_setting("HOME");
    if (named) {
        credentials->origin = "GOOGLE_APPLICATION_CREDENTIALS";
        /* Its value is not shown, since people paste the key itself there. */
        return credentials_read_file(named, text) ||
               error_errno(err, ERROR_FORBIDDEN, "the file that %s names cannot be read", credentials->origin);
    }
    Buffer path = {0};
    buffer_printf(&path, "%s%s/application_default_credentials.json",
                  folder ? folder
                  : home ? home
                         : "",
                  folder ? "" : "/.config/gcloud");
    if (credentials_read_file(buffer_text(&path), text))
        credentials->origin = "gcloud's application default login";
    buffer_free(&path);
    return true;
}

/* ---- From the machine ---- */

static bool ask_machine(Credentials *credentials, Error *err) {
    const char *host = env_setting("GCE_METADATA_HOST"), *is_off = env_setting("NO_GCE_CHECK");
    if (is_off && text_starts_any_case(is_off, "true"))
        return true;
    Transfer transfer = {.is_local = true};
    TransferReply reply = {0};
    transfer_put_base(&transfer.url, host ? host : "metadata.google.internal", "http");
    buffer_puts(&transfer.url, "/computeMetadata/v1/instance/service-accounts/default/token");
    text_list_add(&transfer.headers, "Metadata-Flavor: Google");
    bool ok = true;
    if (transfer_run(&transfer, &reply, err) && transfer_succeeded(&reply)) {
        credentials->origin = "this machine's service account";
        ok = take_token(&reply, credentials, err);
    }
    buffer_free(&reply.body);
    return ok;
}

bool gcs_find_credentials(Credentials *credentials, Error *err) {
    static const char *const tokens[] = {"GOOGLE_AUTH_TOKEN_FOR_TESTING", "CLOUDSDK_AUTH_ACCESS_TOKEN"};
    if (env_setting("STORAGE_EMULATOR_HOST"))
        return true;
    for (size_t i = 0; i < COUNT_OF(tokens); i++) {
        if (!env_setting(tokens[i]))
            continue;
        credentials->origin = tokens[i];
        return credentials_set(credentials->token, env_setting(tokens[i]), err);
    }
    Buffer text = {0};
    bool ok = find_file(&text, credentials, err) &&
              (credentials->origin ? exchange_file(&text, credentials, err) : ask_machine(credentials, err));
    buffer_free(&text);
    return ok;
}
