/* AWS's credentials. docs/scale.md lists the sources in their order. Each finder leaves `origin` NULL if its source
 * is not set up. */
#include <stdio.h>

#include "analyzer/base/env.h"
#include "analyzer/base/text.h"
#include "http/remote/s3_parts.h"
#include "http/remote/xml.h"

static bool set_keys(Credentials *credentials, const char *id, const char *secret, const char *token, Error *err) {
    if (!id || !*id || !secret || !*secret)
        return error_set(err, ERROR_FORBIDDEN, "%s gave no access key and secret", credentials->origin);
    return credentials_set(credentials->key_id, id, err) && credentials_set(credentials->secret, secret, err) &&
           credentials_set(credentials->token, token, err);
}

static bool take_json(Bytes text, const char *token_name, Credentials *credentials, Error *err) {
    cJSON *keys = json_parse(text);
    bool ok = set_keys(credentials, json_member_text(keys, "AccessKeyId"), json_member_text(keys, "SecretAccessKey"),
                       json_member_text(keys, token_name), err);
    credentials->expires = parse_utc_ns(json_member_text(keys, "Expiration")) / 1000000000;
    cJSON_Delete(keys);
    return ok;
}

static bool find_in_environment(Credentials *credentials, Error *err) {
    const char *id = env_setting("AWS_ACCESS_KEY_ID");
    credentials->origin = id ? "AWS_ACCESS_KEY_ID" : NULL;
    return !id ||
           set_keys(credentials, id, env_setting("AWS_SECRET_ACCESS_KEY"), env_setting("AWS_SESSION_TOKEN"), err);
}

/* ---- A profile ---- */

static bool run_process(const char *command, Credentials *credentials, Error *err) {
    char text[16384];
    FILE *output = popen(command, "re"); // NOLINT(cert-env33-c): the user's own config names the command.
    size_t size = output ? fread(text, 1, sizeof text, output) : 0;
    if (!output || pclose(output) != 0)
        return error_set(err, ERROR_FORBIDDEN, "%s failed; its credentials may have expired", credentials->origin);
    return take_json((Bytes){(const uint8_t *)text, size}, "SessionToken", credentials, err);
}

static bool find_in_profile(Credentials *credentials, Error *err) {
    Buffer id = {0}, secret = {0}, other = {0};
    bool ok = true;
    if (env_setting("AWS_PROFILE") && !s3_profile_setting(NULL, &other)) {
        ok = error_set(err, ERROR_FORBIDDEN, "the profile that AWS_PROFILE names is in neither of AWS's files");
    } else if (s3_profile_setting("role_arn", &other) || s3_profile_setting("sso_role_name", &other)) {
        ok = error_set(err, ERROR_FORBIDDEN,
                       "the AWS profile assumes a role or uses SSO, which Contrail cannot do itself; run "
                       "eval \"$(aws configure export-credentials --format env)\" first");
    } else if (s3_profile_setting("aws_access_key_id", &id)) {
        credentials->origin = "the AWS profile";
        s3_profile_setting("aws_secret_access_key", &secret);
        s3_profile_setting("aws_session_token", &other);
        ok = set_keys(credentials, buffer_text(&id), buffer_text(&secret), buffer_text(&other), err);
    } else if (s3_profile_setting("credential_process", &other)) {
        credentials->origin = "the AWS profile's credential_process";
        ok = run_process(buffer_text(&other), credentials, err);
    }
    buffer_free(&id);
    buffer_free(&secret);
    buffer_free(&other);
    return ok;
}

/* ---- A Kubernetes service account ---- */

static bool take_role(const TransferReply *reply, Credentials *credentials, Error *err) {
    Bytes body = buffer_bytes(&reply->body);
    char expires[64];
    if (reply->status / 100 == 4)
        return error_set(err, ERROR_FORBIDDEN, "the token of %s has expired, or may not assume AWS_ROLE_ARN",
                         credentials->origin);
    if (!xml_find(body, "AccessKeyId", credentials->key_id, sizeof credentials->key_id) ||
        !xml_find(body, "SecretAccessKey", credentials->secret, sizeof credentials->secret) ||
        !xml_find(body, "SessionToken", credentials->token, sizeof credentials->token))
        return error_set(err, ERROR_REMOTE, "STS gave no keys for %s (HTTP %ld)", credentials->origin, reply->status);
    xml_find(body, "Expiration", expires, sizeof expires);
    credentials->expires = parse_utc_ns(expires) / 1000000000;
    return true;
}

static void put_sts(Buffer *url) {
    const char *other = env_setting("AWS_ENDPOINT_URL_STS");
    other = other ? other : env_setting("AWS_ENDPOINT_URL");
    char region[64];
    s3_default_region(region);
    if (other)
        transfer_put_base(url, other, "https");
    else
        buffer_printf(url, "https://sts.%s.amazonaws.com%s", region, text_starts(region, "cn-") ? ".cn" : "");
    buffer_putc(url, '/');
}

static bool find_by_web_identity(Credentials *credentials, Error *err) {
    const char *path = env_setting("AWS_WEB_IDENTITY_TOKEN_FILE"), *role = env_setting("AWS_ROLE_ARN");
    if (!path || !role)
        return true;
    credentials->origin = "AWS_WEB_IDENTITY_TOKEN_FILE";
    Buffer token = {0}, form = {0};
    TransferReply reply = {0};
    bool ok = credentials_read_file(path, &token) ||
              error_errno(err, ERROR_FORBIDDEN, "the file that %s names cannot be read", credentials->origin);
    buffer_puts(&form, "Action=AssumeRoleWithWebIdentity&Version=2011-06-15&RoleSessionName=contrail&RoleArn=");
    transfer_escape(&form, role, "");
    buffer_puts(&form, "&WebIdentityToken=");
    transfer_escape(&form, buffer_text(&token), "");
    if (ok) {
        Transfer transfer = {.body = text_bytes(buffer_text(&form))};
        put_sts(&transfer.url);
        ok = transfer_run(&transfer, &reply, err) && take_role(&reply, credentials, err);
    }
    buffer_free(&reply.body);
    buffer_free(&token);
    buffer_free(&form);
    return ok;
}

/* ---- The container, or the machine ---- */

static bool find_in_container(Credentials *credentials, Error *err) {
    const char *relative = env_setting("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
    const char *full = env_setting("AWS_CONTAINER_CREDENTIALS_FULL_URI");
    const char *path = env_setting("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE");
    const char *given = env_setting("AWS_CONTAINER_AUTHORIZATION_TOKEN");
    if (!relative && !full)
        return true;
    credentials->origin = "the container's role";
    Transfer transfer = {.is_local = true};
    TransferReply reply = {0};
    Buffer token = {0};
    if (!path || !credentials_read_file(path, &token))
        buffer_puts(&token, given ? given : "");
    if (token.size)
        text_list_add(&transfer.headers, "Authorization: %s", buffer_text(&token));
    buffer_printf(&transfer.url, "%s%s", relative ? "http://169.254.170.2/" : "",
                  relative ? relative + (*relative == '/') : full);
    bool ok = transfer_run(&transfer, &reply, err) && take_json(buffer_bytes(&reply.body), "Token", credentials, err);
    buffer_free(&reply.body);
    buffer_free(&token);
    return ok;
}

/* Without a token, this asks for one. The reply's body replaces `answer`. */
static bool ask_machine(const char *path, const char *name, const char *token, Buffer *answer) {
    const char *other = env_setting("AWS_EC2_METADATA_SERVICE_ENDPOINT");
    Transfer transfer = {token ? NULL : "PUT", .is_local = true};
    TransferReply reply = {0};
    Error ignored;
    transfer_put_base(&transfer.url, other ? other : "169.254.169.254", "http");
    buffer_puts(&transfer.url, path);
    transfer_escape(&transfer.url, name, "+=,@");
    if (token)
        text_list_add(&transfer.headers, "X-aws-ec2-metadata-token: %s", token);
    else
        text_list_add(&transfer.headers, "X-aws-ec2-metadata-token-ttl-seconds: 60");
    transfer.body = token ? (Bytes){0} : text_bytes("");
    bool ok = transfer_run(&transfer, &reply, &ignored) && transfer_succeeded(&reply);
    buffer_free(answer);
    *answer = reply.body;
    return ok;
}

static bool find_in_machine(Credentials *credentials, Error *err) {
    static const char roles[] = "/latest/meta-data/iam/security-credentials/";
    const char *is_off = env_setting("AWS_EC2_METADATA_DISABLED");
    Buffer token = {0}, answer = {0};
    bool is_found = !(is_off && text_starts_any_case(is_off, "true")) &&
                    ask_machine("/latest/api/token", "", NULL, &token) &&
                    ask_machine(roles, "", buffer_text(&token), &answer) &&
                    ask_machine(roles, buffer_text(&answer), buffer_text(&token), &answer);
    credentials->origin = is_found ? "this machine's role" : NULL;
    bool ok = !is_found || take_json(text_bytes(buffer_text(&answer)), "Token", credentials, err);
    buffer_free(&token);
    buffer_free(&answer);
    return ok;
}

bool s3_find_credentials(Credentials *credentials, Error *err) {
    static bool (*const finders[])(Credentials *, Error *) = {find_in_environment, find_by_web_identity,
                                                              find_in_profile, find_in_container, find_in_machine};
    for (size_t i = 0; !credentials->origin && i < COUNT_OF(finders); i++)
        if (!finders[i](credentials, err))
            return false;
    return true;
}
