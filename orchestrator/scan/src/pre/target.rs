//! What is known of a target's compiler and system headers without having either.

use super::macros::{Definition, Doubt, MacroId};
use crate::Shared;
use crate::lex::lex;
use crate::source::{Abi, Arch, Language, Macro, Source};
use crate::symbol::{Sym, k};

/// Lists of definitions as after `-D`. A leading `~` marks a value that varies, and `?` a macro that may be absent.
/// A version that varies may end in `>=` and its least value.
const COMMON: &str = "__STDC_HOSTED__; __CHAR_BIT__=8; __SIZEOF_POINTER__=8; __SIZEOF_INT__=4; __SIZEOF_LONG_LONG__=8; \
    __SIZEOF_SIZE_T__=8; __DATE__=\"\"; __TIME__=\"\"";
const GNU: &str = "__STDC__; ~__GNUC__=12>=4; ~__GNUC_MINOR__=2>=0; ~__GNUC_PATCHLEVEL__=0>=0; \
    __SIZEOF_INT128__=16; __ORDER_LITTLE_ENDIAN__=1234; __ORDER_BIG_ENDIAN__=4321; __BYTE_ORDER__=1234";
const GNU_CXX: &str = "~__GNUG__=12; ?__EXCEPTIONS; ?__GXX_RTTI; __GXX_EXPERIMENTAL_CXX0X__; ~__GXX_ABI_VERSION=1017";
const LINUX: &str = "__linux__; __linux; __gnu_linux__; __unix__; __unix; __ELF__; __LP64__; _LP64; __SIZEOF_LONG__=8";
const WINDOWS: &str = "_WIN32; _WIN64; __SIZEOF_LONG__=4";
const MINGW: &str = "__MINGW32__; __MINGW64__; __WIN32__; WIN32; WIN64";
const MSVC: &str = "~_MSC_VER=1940>=1927; ~_MSC_FULL_VER=194033811>=192700000; _MSC_EXTENSIONS; _MT";
/// The annotations of `sal.h`, which every header of Windows brings in: those without arguments, and those with.
const SAL: [&str; 2] = [
    "In In_opt In_z In_opt_z Out Out_opt Inout Inout_opt Inout_z Inout_opt_z Outptr Outptr_opt Outptr_result_z \
     Outptr_result_maybenull Outptr_opt_result_maybenull COM_Outptr COM_Outptr_opt Outref Reserved Ret_z Ret_maybenull \
     Ret_maybenull_z Ret_notnull Ret_valid Check_return Must_inspect_result Use_decl_annotations Printf_format_string \
     Scanf_format_string Null_terminated Notnull Maybenull Frees_ptr Frees_ptr_opt Pre_maybenull Pre_notnull \
     Post_invalid Post_ptr_invalid Post_z Field_z Analysis_noreturn",
    "In_reads In_reads_opt In_reads_z In_reads_bytes In_reads_bytes_opt In_reads_or_z In_range Out_writes Out_writes_opt \
     Out_writes_z Out_writes_opt_z Out_writes_all Out_writes_to Out_writes_to_opt Out_writes_bytes Out_writes_bytes_opt \
     Out_writes_bytes_all Out_writes_bytes_to Out_writes_bytes_to_opt Out_range Inout_updates Inout_updates_opt \
     Inout_updates_z Inout_updates_bytes Inout_updates_bytes_opt Outptr_result_buffer Outptr_result_bytebuffer Ret_range \
     Ret_writes Ret_writes_bytes Success Return_type_success When At Always On_failure Post_writable_byte_size \
     Post_equal_to Post_satisfies Pre_satisfies Field_size Field_size_opt Field_size_bytes Field_range Analysis_assume \
     Acquires_lock Releases_lock Acquires_exclusive_lock Releases_exclusive_lock Acquires_shared_lock \
     Releases_shared_lock Requires_lock_held Requires_lock_not_held Guarded_by Function_class",
];
const CXX: &str =
    "?__cpp_exceptions=199711; ?__cpp_rtti=199711; ~__cpp_constexpr=201603; __cpp_rvalue_references=200610";
const CXX17: &str = "__cpp_inline_variables=201606; __cpp_if_constexpr=201606; ~__cpp_deduction_guides=201703; \
    __cpp_aligned_new=201606; __cpp_noexcept_function_type=201510; __cpp_fold_expressions=201603";
const SYCL: &str = "~SYCL_LANGUAGE_VERSION=202012; SYCL_EXTERNAL=__attribute__((sycl_device)); \
    ?__INTEL_LLVM_COMPILER=20250300; ?__SYCL_COMPILER_VERSION=20251001";
const CUDA: &str = "__CUDACC__; ?__NVCC__; ~__CUDACC_VER_MAJOR__=12; ~__CUDACC_VER_MINOR__=9; ~CUDART_VERSION=12090";
const HIP: &str = "__HIP__; __HIPCC__; __HIP_PLATFORM_AMD__; __clang__; ~__clang_major__=19";
const LIMITS: &str = "CHAR_BIT=8; UCHAR_MAX=255; SHRT_MAX=32767; USHRT_MAX=65535; INT_MAX=2147483647; \
    UINT_MAX=4294967295U; UINT32_MAX=4294967295U; INT64_MAX=9223372036854775807LL; SIZE_MAX=18446744073709551615ULL; \
    UINT64_MAX=18446744073709551615ULL; UINTPTR_MAX=18446744073709551615ULL; INTPTR_MAX=9223372036854775807LL";
const GLIBC: &str = "__GLIBC__=2; ~__GLIBC_MINOR__=36; __WORDSIZE=64; ~__GLIBC_PREREQ(major,minor)=1; \
    ~_POSIX_VERSION=200809L";

const STANDARD_HEADERS: &str = "assert complex ctype errno fenv float inttypes iso646 limits locale math setjmp signal \
    stdalign stdarg stdatomic stdbool stddef stdint stdio stdlib string tgmath time uchar wchar wctype";
const CXX_HEADERS: &str = "algorithm any array atomic bitset charconv chrono codecvt complex condition_variable deque \
    exception execution filesystem forward_list fstream functional future initializer_list iomanip ios iosfwd iostream \
    istream iterator limits list locale map memory memory_resource mutex new numeric optional ostream queue random \
    ratio regex scoped_allocator set shared_mutex sstream stack stdexcept streambuf string string_view system_error \
    thread tuple type_traits typeindex typeinfo unordered_map unordered_set utility valarray variant vector";
const RECENT_HEADERS: &str = "barrier bit compare concepts coroutine expected format latch numbers print ranges \
    semaphore source_location span stop_token version";
const POSIX_HEADERS: &str = "alloca byteswap cpuid cxxabi dirent dlfcn elf endian execinfo fcntl features getopt glob \
    grp libgen link malloc memory netdb poll pthread pwd regex sched semaphore spawn strings syscall syslog termios \
    ucontext unistd unwind utime";
const OTHER_HEADERS: &str = "omp arm_neon cuda cuda_runtime cuda_runtime_api cuda_fp16 cuda_bf16 cooperative_groups \
    device_launch_parameters cublas cublas_v2 cublasLt cufft curand curand_kernel cusolverDn cusolverSp cusparse \
    cusparse_v2 nvToolsExt nvrtc";
/// In lower case, since Windows ignores case.
const WINDOWS_HEADERS: &str = "accctrl aclapi basetsd bcrypt comdef commctrl commdlg conio crtdbg dbghelp debugapi direct eh \
    errhandlingapi excpt fileapi handleapi imagehlp intsafe io iphlpapi iptypes knownfolders libloaderapi lm lmcons \
    memoryapi minwindef mmsystem mstcpip mswsock new ntsecapi ntstatus objbase ole2 oleauto pdh powrprof process \
    processthreadsapi profileapi psapi rpc sal sddl sdkddkver security setupapi share shellapi shlobj shlwapi sspi \
    stringapiset strsafe synchapi sysinfoapi tchar timeapi tlhelp32 userenv versionhelpers winapifamily winbase \
    wincon wincrypt windef windows windowsx winerror winhttp wininet winioctl winnls winnt winreg winsock winsock2 \
    winternl winuser ws2def ws2ipdef ws2tcpip wtypes winevt winperf corecrt vcruntime yvals \
    yvals_core";

/// Macros that name a target or a compiler pass, and so are absent unless the prelude has them.
const DECIDED: &str = "_WIN32 _WIN64 __WIN32__ _WIN32_WCE __MINGW __CYGWIN _MSC_ _MSVC_LANG _M_ __APPLE__ __MACH__ \
    __linux __gnu_linux__ __unix __ELF__ __ANDROID __FreeBSD __NetBSD __OpenBSD __DragonFly __sun __hpux _AIX __QNX \
    __Fuchsia __HAIKU __EMSCRIPTEN __wasm __asmjs __native_client __x86_64 __amd64 __i386 __aarch64__ __arm __ppc \
    __powerpc __PPC __mips __riscv __s390 __sparc __cplusplus __GNUC __CUDACC__ __CUDA_ARCH__ __NVCC__ __HIP \
    __SYCL_DEVICE_ONLY__ SYCL_LANGUAGE_VERSION __OBJC__ __BORLANDC__ __LP64__ NDEBUG __INTEL_COMPILER __ICC \
    __ICL __SUNPRO __IBM __ibmxl __xlC __HP_ __WATCOMC __CODEGEARC __ghs __TI_ __IAR __ICCARM __CC_ARM __ARMCC __MVS \
    __OS400 __ORBIS __DJGPP __SYMBIAN __VXWORKS __XTENSA __JETBRAINS __INTELLISENSE __COVERITY _MANAGED";
/// How the names with two leading underscores start that cl or Microsoft's headers may define.
const OF_CL: &str =
    "__AVX __STDC __SANITIZE __MSVC __CLR __ATOM __FUNC __TIMESTAMP __ARM __CUDA __NV __cpp_ __has_ __bool";
/// How the macros of system headers start, where they are not reserved names.
const SYSTEM_PREFIXES: &str = "SIG SA_ SS_ O_ F_ FD_ S_I MAP_ PROT_ MADV_ SO_ SOCK_ MSG_ AF_ PF_ IP TCP_ CLOCK_ SYS_ \
    AT_ RTLD_ RLIM PTHREAD_ POSIX_ PR_ PRI SCN SEEK_ DT_ FUTEX_ CPU_ HWCAP FP_ FE_ FLT_ DBL_ LDBL_ M_ INT UINT \
    ATOMIC_ LC_ BYTE_ORDER LITTLE_ENDIAN BIG_ENDIAN NULL NAN INFINITY HUGE_VAL TRUE FALSE WIN SYCL_ CL_ CUDA_VERSION \
    CUDART_ HIP_ CUBLAS CUFFT CURAND CUSOLVER CUSPARSE NVTX";

fn listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|item| item == word)
}

fn define(text: &str, doubt: Doubt, shared: &Shared) -> Option<(Sym, MacroId)> {
    let (head, body) = text.split_once('=').unwrap_or((text, "1"));
    let tokens = lex(&format!("{head} {}", body.replace('\n', " ")), 0, &shared.symbols);
    let (name, rest) = tokens.split_first()?;
    Some((name.sym, shared.macros.intern(Definition::parse(rest, doubt))))
}

fn define_all(list: &str, shared: &Shared) -> impl Iterator<Item = (Sym, MacroId)> {
    list.split("; ").filter_map(|item| match item.split_at_checked(1)? {
        ("~", rest) => match rest.split_once(">=") {
            Some((text, least)) => define(text, Doubt::AtLeast(least.parse().ok()?), shared),
            None => define(rest, Doubt::Value, shared),
        },
        ("?", rest) => define(rest, Doubt::Existence, shared),
        _ => define(item, Doubt::None, shared),
    })
}

/// The macros that a source starts with.
pub(super) fn prelude(source: &Source, shared: &Shared) -> Vec<(Sym, MacroId)> {
    let (abi, cxx) = (source.target.abi, source.language != Language::C);
    let msvc = abi == Abi::Msvc;
    let year = source.standard.as_deref().unwrap_or("17").trim_start_matches(|it: char| !it.is_ascii_digit());
    let version = match (cxx, year) {
        (true, "98" | "03") => 199711,
        (true, "11" | "0x") => 201103,
        (true, "14" | "1y") => 201402,
        (true, "17" | "1z") => 201703,
        (true, "20" | "2a") => 202002,
        (true, _) => 202302,
        (false, "89" | "90") => 199409,
        (false, "99") => 199901,
        (false, "11") => 201112,
        (false, "17" | "18") => 201710,
        (false, _) => 202311,
    };
    let x86 = source.target.arch == Arch::X86_64;
    let lists = [
        (true, COMMON),
        (!msvc, GNU),
        (!msvc && cxx, GNU_CXX),
        (abi == Abi::Linux, LINUX),
        (abi == Abi::Linux && cxx, "_GNU_SOURCE"),
        (abi != Abi::Linux, WINDOWS),
        (abi == Abi::Mingw, MINGW),
        (msvc, MSVC),
        (msvc && cxx, &format!("_MSVC_LANG={version}L; ?_CPPUNWIND; ?_CPPRTTI")),
        (msvc, if x86 { "_M_X64=100; _M_AMD64=100" } else { "_M_ARM64" }),
        (!msvc, if x86 { "__x86_64__; __x86_64; __amd64__; __SSE__; __SSE2__" } else { "__aarch64__; __ARM_NEON" }),
        (cxx, &format!("__cplusplus={version}L; {CXX}")),
        (cxx && version >= 201703, CXX17),
        (!cxx, &format!("__STDC_VERSION__={version}L")),
        (source.language == Language::Sycl, SYCL),
        (source.language == Language::Cuda, CUDA),
        (source.language == Language::Hip, HIP),
    ];
    let mut macros: Vec<_> = lists.iter().filter(|it| it.0).flat_map(|it| define_all(it.1, shared)).collect();
    for (names, parameters) in SAL.iter().zip(["", "(...)"]).filter(|_| abi != Abi::Linux) {
        let empty = |name| define(&format!("_{name}_{parameters}="), Doubt::None, shared);
        macros.extend(names.split(' ').filter_map(empty));
    }
    // The scan is the host pass, but the same text is compiled again for the device.
    let device_pass = match source.language {
        Language::Sycl => Some("__SYCL_DEVICE_ONLY__"),
        Language::Cuda => Some("__CUDA_ARCH__"),
        Language::Hip => Some("__HIP_DEVICE_COMPILE__"),
        _ => None,
    };
    macros.extend(device_pass.map(|name| (shared.symbols.intern(name), MacroId::PERHAPS)));
    macros.extend(source.macros.iter().filter_map(|it| match it {
        Macro::Define(text) => define(text, Doubt::None, shared),
        Macro::Undefine(name) => Some((shared.symbols.intern(name), MacroId::ABSENT)),
    }));
    macros
}

fn is_standard_header(name: &str) -> bool {
    let c_name = name.strip_suffix(".h").or(name.strip_prefix('c'));
    listed(CXX_HEADERS, name) || c_name.is_some_and(|name| listed(STANDARD_HEADERS, name))
}

fn is_posix_header(name: &str) -> bool {
    ["sys/", "linux/", "asm/", "net/", "netinet/", "arpa/", "bits/"].iter().any(|directory| name.starts_with(directory))
        || name.strip_suffix(".h").is_some_and(|stem| listed(POSIX_HEADERS, stem))
}

pub(super) fn is_system_header(name: &str) -> bool {
    is_standard_header(name)
        || is_posix_header(name)
        || listed(RECENT_HEADERS, name)
        || listed("xstddef xutility", name)
        || ["sycl/", "CL/", "hip/", "cuda/", "nvtx3/", "tr1/"].iter().any(|directory| name.starts_with(directory))
        || name.strip_suffix(".h").is_some_and(|stem| {
            stem.ends_with("intrin") || listed(OTHER_HEADERS, stem) || listed(WINDOWS_HEADERS, &stem.to_lowercase())
        })
}

/// `__has_include` of a header that is in no include directory: the likely answer, and whether it is in doubt.
pub(super) fn has_header(name: &str, windows: bool) -> (bool, bool) {
    let standard = is_standard_header(name);
    (standard || listed(RECENT_HEADERS, name) || (!windows && is_posix_header(name)), !standard)
}

/// `__has_builtin` and `__has_attribute`, likewise.
pub(super) fn has_feature(name: &str, gnu: bool) -> (bool, bool) {
    const EVERYWHERE: &str = "visibility weak noreturn noinline always_inline unused used format aligned packed cold \
        deprecated nodiscard fallthrough maybe_unused builtin_expect builtin_unreachable builtin_trap";
    let sure = gnu && listed(EVERYWHERE, name.trim_matches('_'));
    (gnu, !sure)
}

/// What including an absent header does to the macros.
pub(super) fn effects_of_missing(
    name: Sym,
    shared: &Shared,
    mut read: impl FnMut(Sym) -> MacroId,
) -> Vec<(Sym, MacroId)> {
    let symbols = &shared.symbols;
    let text = symbols.text(name);
    if matches!(name, k::ASSERT_H | k::CASSERT) {
        let off = read(symbols.intern("NDEBUG")).is_defined();
        return define_all(
            if off { "assert(...)=((void)0)" } else { "assert(...)=((__VA_ARGS__) ? (void)0 : __builtin_trap())" },
            shared,
        )
        .collect();
    }

    let kind = if is_system_header(text) { k::MISSED_SYSTEM } else { k::MISSED_OTHER };
    let mut effects = vec![(kind, MacroId::SET)];
    if kind == k::MISSED_SYSTEM && read(kind) != MacroId::SET {
        effects.extend(define_all(LIMITS, shared));
        if read(symbols.intern("__linux__")).is_defined() {
            effects.extend(define_all(GLIBC, shared));
        }
    }
    effects
}

/// Whether it is another compiler's, for a source that is known to be compiled by cl.
pub(super) fn is_unknown_to_cl(name: &str) -> bool {
    name.starts_with("__") && !OF_CL.split(' ').any(|prefix| name.starts_with(prefix))
}

/// Whether the real compiler, or a header of a kind that was `missed`, might define a macro that the scan lacks.
pub(super) fn may_be_defined(name: &str, mut missed: impl FnMut(Sym) -> bool) -> bool {
    let starts = |list: &str| list.split(' ').any(|prefix| name.starts_with(prefix));
    if starts(DECIDED) {
        return false;
    }
    let is_errno = name.starts_with('E') && !name.contains('_') && name != "EXPORT" && name != "EXPORTS";
    let like_system = starts(SYSTEM_PREFIXES)
        || is_errno
        || name.ends_with("_MAX")
        || name.ends_with("_MIN")
        || !name.contains(|it: char| it.is_ascii_uppercase());
    name.starts_with('_') || (like_system && missed(k::MISSED_SYSTEM)) || missed(k::MISSED_OTHER)
}
