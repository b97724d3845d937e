// icpx cannot read its reflection builtins back from a precompiled header. So here they stand for templates, which
// are defined outside it.
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Weverything"
namespace opforge_precompiled {
template <class T, unsigned I> struct Field;
template <class T, unsigned I> struct Base;
template <class T> struct Counts;
}
#define __builtin_field_type(T, I) ::opforge_precompiled::Field<T, I>::value
#define __builtin_base_type(T, I) ::opforge_precompiled::Base<T, I>::value
#define __builtin_num_fields(T) ::opforge_precompiled::Counts<T>::fields
#define __builtin_num_bases(T) ::opforge_precompiled::Counts<T>::bases
#pragma clang diagnostic pop
