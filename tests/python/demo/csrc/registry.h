#ifdef __cplusplus
extern "C" {
#endif
typedef long (*Op)(long);
int add_op(const char* name, Op op);
Op find_op(const char* name);
#ifdef __cplusplus
}
#endif
