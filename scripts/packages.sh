# shellcheck shell=bash
# Sourced by the other scripts: installs what they need on Debian or Ubuntu, and only if missing.

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

update_package_lists() {
    [[ -n ${package_lists_updated:-} ]] || as_root apt-get update -qq >&2
    package_lists_updated=yes
}

# Usage: pinned PACKAGE
# Headers of a later minor version would bring its server along, and can call what this one lacks.
pinned() {
    local version=
    case $1 in
    libpq-dev) version=$(dpkg-query -W -f '${Version}\n' libpq5 | head -1) ;;
    postgresql-server-dev-*) version=$(dpkg-query -W -f '${Version}' "postgresql-${1##*-}") ;;
    esac 2>/dev/null || true
    grep -qF " $version " <<<"$(apt-cache madison "$1")" || version=
    echo "$1${version:+=$version}"
}

# Usage: need_packages PACKAGE...
need_packages() {
    if ! command -v apt-get >/dev/null; then
        echo "This is not Debian or Ubuntu; assuming the equivalents of: $*" >&2
        return
    fi
    local package missing=()
    for package; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0

    echo "Installing: ${missing[*]}" >&2
    update_package_lists
    local install=(apt-get install -y -qq --no-install-recommends --no-remove)
    for package in "${missing[@]}"; do
        install+=("$(pinned "$package")")
    done
    if grep -E '^Inst postgresql-([0-9]+|common) \[' <<<"$("${install[@]}" --simulate)" >&2; then
        echo "That would upgrade PostgreSQL and restart its clusters; please do it yourself." >&2
        return 1
    fi
    as_root env DEBIAN_FRONTEND=noninteractive "${install[@]}" >/dev/null
}

# Debian's server package would create and start a cluster of its own.
install_server_without_cluster() (
    setting=/etc/postgresql-common/createcluster.d/ringkm.conf
    trap 'as_root rm -f "$setting"' EXIT
    as_root mkdir -p "${setting%/*}"
    as_root tee "$setting" <<<'create_main_cluster = false' >/dev/null
    need_packages "postgresql-$1"
    echo "No cluster was created; 'pg_createcluster $1 main' makes the usual one." >&2
)

pg_config_is_complete() {
    command -v pg_config >/dev/null && [[ -x $(pg_config --bindir)/postgres &&
        -e $(pg_config --includedir-server)/postgres.h ]]
} 2>/dev/null

# Everything that scripts/with-server needs. Sets PG_CONFIG if it has to choose a PostgreSQL.
need_build_packages() {
    need_packages gcc libc6-dev make libpq-dev libxxhash-dev
    if [[ -n ${PG_CONFIG:-} ]] || pg_config_is_complete || ! command -v apt-get >/dev/null; then
        return
    fi

    local major
    major=$({ compgen -G '/usr/lib/postgresql/*/bin/postgres' || true; } |
        cut -d/ -f5 | sort -n | tail -1)
    if ((${major:-0} < 15)); then
        update_package_lists
        major=$(apt-cache depends postgresql | sed -n 's/.*Depends: postgresql-\([0-9]*\)$/\1/p')
        if ((${major:-0} < 15)); then
            echo "ringkm needs PostgreSQL 15 or later, which this release does not package." >&2
            echo "Install one (see https://wiki.postgresql.org/wiki/Apt) or set PG_CONFIG." >&2
            return 1
        fi
        install_server_without_cluster "$major"
    fi
    need_packages "postgresql-server-dev-$major"
    export PG_CONFIG=/usr/lib/postgresql/$major/bin/pg_config
}

# Usage: need_test_packages SUITE...
need_test_packages() {
    local suite opencl=(ocl-icd-opencl-dev pocl-opencl-icd)
    for suite; do
        case $suite in
        core) need_packages libsimde-dev ;;
        opencl) need_packages "${opencl[@]}" oclgrind clang-22 libclang-rt-22-dev ;;
        server)
            need_packages "${opencl[@]}" python3-{numpy,psycopg,pytest,scipy,selenium,sklearn} \
                chromium chromium-driver fonts-liberation clang-22 libclang-rt-22-dev
            ;;
        esac
    done
}

# Usage: need_venv DIRECTORY REQUIREMENTS_FILE
need_venv() {
    cmp -s "$2" "$1/requirements.txt" && return
    need_packages python3-venv
    echo "Installing into $1: $(grep -v '^#' "$2" | paste -sd' ')" >&2
    /usr/bin/python3 -m venv --clear "$1"
    "$1/bin/pip" install --quiet --requirement "$2"
    cp "$2" "$1/requirements.txt"
}
