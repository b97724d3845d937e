// Multiplies two matrices on the best device that ggml was built for, and prints the product.
#include <stdio.h>

#include "ggml-backend.h"
#include "ggml.h"

int main(void) {
  // ggml takes the right factor transposed.
  const float left[2][3] = {{1, 2, 3}, {4, 5, 6}};
  const float right[2][3] = {{7, 9, 11}, {8, 10, 12}};
  float product[2][2];

  const size_t size = 3 * ggml_tensor_overhead() + ggml_graph_overhead();
  struct ggml_context* context = ggml_init((struct ggml_init_params){.mem_size = size, .no_alloc = true});
  struct ggml_tensor* a = ggml_new_tensor_2d(context, GGML_TYPE_F32, 3, 2);
  struct ggml_tensor* b = ggml_new_tensor_2d(context, GGML_TYPE_F32, 3, 2);
  struct ggml_tensor* c = ggml_mul_mat(context, b, a);
  struct ggml_cgraph* graph = ggml_new_graph(context);
  ggml_build_forward_expand(graph, c);

  ggml_backend_t backend = ggml_backend_init_best();
  ggml_backend_buffer_t buffer = backend ? ggml_backend_alloc_ctx_tensors(context, backend) : NULL;
  if (!buffer) return 1;
  ggml_backend_tensor_set(a, left, 0, sizeof left);
  ggml_backend_tensor_set(b, right, 0, sizeof right);
  if (ggml_backend_graph_compute(backend, graph) != GGML_STATUS_SUCCESS) return 1;
  ggml_backend_tensor_get(c, product, 0, sizeof product);

  printf("ggml %s on %s: ", ggml_version(), ggml_backend_name(backend));
  printf("[[%g, %g], [%g, %g]]\n", product[0][0], product[0][1], product[1][0], product[1][1]);
  ggml_backend_buffer_free(buffer);
  ggml_backend_free(backend);
  ggml_free(context);
  return 0;
}
