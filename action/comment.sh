#!/usr/bin/env bash
# Keeps one comment on a pull request that changes a pinned server. The step that runs servers never has the token.
# Usage: comment.sh prepare|judge|post
set -euo pipefail

readonly MARK='<!-- driftless verdict -->'
readonly MAX_COMMENT_BYTES=60000
readonly PAGE_SIZE=100
verdict=$RUNNER_TEMP/driftless-verdict.md
caution=$RUNNER_TEMP/driftless-caution.md

# The token is on no command line.
github() {
    curl --silent --show-error --fail --max-time 60 --header @<(echo "Authorization: Bearer $INPUT_TOKEN") \
        "${@:2}" "$GITHUB_API_URL/$1"
}

of_the_event() {
    jq --raw-output ".pull_request.$1" "$GITHUB_EVENT_PATH"
}

at_the_base() {
    local path
    path=$(jq --null-input --raw-output --arg path "${1#./}" '$path | split("/") | map(@uri) | join("/")')
    github "repos/$GITHUB_REPOSITORY/contents/$path?ref=$(of_the_event base.sha)" \
        --header 'Accept: application/vnd.github.raw+json'
}

# The pull request may have updated the lock too, so it is held to the lock that the team has now.
prepare() {
    rm -f "$verdict" "$caution"
    local base_lock
    # Beside the lock, where the record of usage is.
    base_lock=$(mktemp "$(dirname "$INPUT_LOCKFILE")/driftless-base-XXXXXX.lock")
    if ! at_the_base "$INPUT_LOCKFILE" >"$base_lock"; then
        echo "::notice title=driftless::the base's lock could not be read, so there is no comment"
        rm "$base_lock"
        return 1
    fi
    if cmp --silent "$base_lock" "$INPUT_LOCKFILE" && cmp --silent <(at_the_base "$INPUT_CONFIG") "$INPUT_CONFIG"; then
        rm "$base_lock"
    else
        echo "lockfile=$base_lock" >>"$GITHUB_OUTPUT"
    fi
    local file
    for file in driftless.toml "$(dirname "$INPUT_LOCKFILE")/driftless.usage"; do
        cmp --silent <(at_the_base "$file" 2>/dev/null) <(cat "$file" 2>/dev/null) ||
            echo "**This pull request also changes ${file##*/}, which decides what counts here.**" >>"$caution"
    done
}

judge() {
    # A moved pin is the point of the pull request.
    INPUT_ARGUMENTS=$(grep --invert-match --line-regexp -- --frozen <<<"${INPUT_ARGUMENTS:-}" || true)
    GITHUB_STEP_SUMMARY=$verdict "$(dirname "$0")/check.sh" >/dev/null || true
    [[ -s $verdict ]] || echo "Could not tell: the check did not run. The job's log says why." >"$verdict"
    rm "$INPUT_LOCKFILE"
}

# Anyone can write the mark, so the author has to be the token's. The token of an app cannot ask who it is.
own_comment() {
    local login page comments
    login=$(github user 2>/dev/null | jq --raw-output .login) || login=""
    for ((page = 1; ; page++)); do
        comments=$(github "$1?per_page=$PAGE_SIZE&page=$page") || return
        jq --exit-status --arg mark "$MARK" --arg login "$login" \
            'first(.[] | select(.body | startswith($mark)) | select(.user.login == $login or ($login == "" and .user.type == "Bot")) | .id)' \
            <<<"$comments" && return
        [[ $(jq length <<<"$comments") -eq $PAGE_SIZE ]] || return 0
    done
}

post() {
    local comments id text
    comments=repos/$GITHUB_REPOSITORY/issues/$(of_the_event number)/comments
    id=$(own_comment "$comments")
    if [[ -f $verdict ]]; then
        text="Commit $(of_the_event head.sha), held to the lock of the base branch:"$'\n\n'
        [[ ! -f $caution ]] || text+=$(<"$caution")$'\n\n'
        text+=$(head -c "$MAX_COMMENT_BYTES" "$verdict")
    elif [[ -n $id ]]; then
        text="This pull request no longer changes a pinned MCP server."
    else
        return 0
    fi
    local request=("$comments")
    [[ -z $id ]] || request=("repos/$GITHUB_REPOSITORY/issues/comments/$id" --request PATCH)
    jq --null-input --arg body "$MARK"$'\n'"$text" '{$body}' |
        github "${request[@]}" --header 'Content-Type: application/json' --data-binary @- >/dev/null
}

case ${1:-} in
prepare | judge | post) "$1" ;;
*) exit 2 ;;
esac
