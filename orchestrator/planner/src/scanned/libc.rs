//! The functions of the C library that a source may declare for itself. A scan has no library to look in.

use std::sync::LazyLock;

use rustc_hash::FxHashSet;

const NAMES: &str = "abort abs atexit atof atoi atol bsearch calloc clock exit fclose fflush fgetc fgets fopen fprintf fputc \
    fputs fread free fseek ftell fwrite getchar getenv labs malloc memchr memcmp memcpy memmove memset perror printf putchar \
    puts qsort raise rand realloc remove rename scanf setenv signal snprintf sprintf srand sscanf strcat strchr strcmp strcpy \
    strdup strerror strlen strncat strncmp strncpy strrchr strstr strtod strtol strtoul system time tolower toupper vfprintf \
    vprintf vsnprintf close dlclose dlerror dlopen dlsym environ getpid open read sleep usleep write";

/// Each also comes with `f` and `l` after it.
const MATHS: &str = "acos asin atan atan2 cbrt ceil cos cosh erf exp exp2 expm1 fabs floor fma fmax fmin fmod hypot log log10 \
    log1p log2 pow round sin sinh sqrt tan tanh trunc";

pub fn defines(name: &str) -> bool {
    static KNOWN: LazyLock<FxHashSet<String>> = LazyLock::new(|| {
        let maths = MATHS.split(' ').flat_map(|name| ["", "f", "l"].map(|width| format!("{name}{width}")));
        NAMES.split(' ').map(str::to_owned).chain(maths).collect()
    });
    // Names that start so are reserved for the implementation.
    KNOWN.contains(name) || name.starts_with('_') || name.starts_with("pthread_")
}
