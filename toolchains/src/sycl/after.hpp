// Read by a device pass after its precompiled header.
#pragma clang system_header
#undef __builtin_field_type
#undef __builtin_base_type
#undef __builtin_num_fields
#undef __builtin_num_bases
namespace opforge_precompiled {
template <class T, unsigned I> struct Field { static decltype(__builtin_field_type(T, I)) value; };
template <class T, unsigned I> struct Base { static decltype(__builtin_base_type(T, I)) value; };
template <class T> struct Counts {
  static constexpr auto fields = __builtin_num_fields(T), bases = __builtin_num_bases(T);
};

// The code generator learns the aspects only by seeing their enumeration defined. Without them it silently leaves out
// which kernels need such features as double precision.
#ifdef __SYCL_TYPE
#define __SYCL_ASPECT(NAME, ID) NAME = ID,
#define __SYCL_ASPECT_DEPRECATED(NAME, ID, MESSAGE) NAME = ID,
#define __SYCL_ASPECT_DEPRECATED_ALIAS(NAME, ID, MESSAGE) NAME = ID,
enum class __SYCL_TYPE(aspect) Aspect {
#include <sycl/info/aspects.def>
#include <sycl/info/aspects_deprecated.def>
};
#undef __SYCL_ASPECT
#undef __SYCL_ASPECT_DEPRECATED
#undef __SYCL_ASPECT_DEPRECATED_ALIAS
#endif
}
