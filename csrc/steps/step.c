#include "steps/step.h"

extern const tt_step_kind tt_choice_steps[], tt_colour_steps[], tt_frame_steps[], tt_label_steps[],
    tt_mixing_steps[], tt_occlusion_steps[], tt_value_steps[], tt_warp_steps[];

tt_step_function *tt_find_step(const char *name) {
    static const tt_step_kind *const groups[] = {
        tt_choice_steps, tt_colour_steps,    tt_frame_steps, tt_label_steps,
        tt_mixing_steps, tt_occlusion_steps, tt_value_steps, tt_warp_steps,
    };
    for (size_t i = 0; i < sizeof groups / sizeof *groups; i++)
        for (const tt_step_kind *kind = groups[i]; kind->name; kind++)
            if (strcmp(kind->name, name) == 0)
                return kind->run;
    return NULL;
}

void tt_run_step(tt_sample *sample, const tt_step *step) {
    tt_call call = {sample, step, 0,
                    tt_random_at(sample->seed, sample->epoch, sample->position, step->stream, sample->stock)};
    if (step->probability >= 1 || tt_random_unit(tt_generator(&call)) < step->probability)
        step->run(&call);
}

bool tt_draw_box(tt_call *call, int margin, tt_rectangle *box) {
    const tt_image *image = &call->sample->image;
    int first_argument = call->next_argument;
    for (int attempt = 0; attempt < 10; attempt++) {
        call->next_argument = first_argument;
        double area = tt_draw(call) * image->height * image->width;
        double ratio = exp(tt_draw(call));
        double height = rint(sqrt(area / ratio));
        double width = rint(sqrt(area * ratio));
        if (height < 1 || width < 1 || height > image->height - margin || width > image->width - margin)
            continue;
        int top = tt_random_below(tt_generator(call), image->height - (int)height + 1);
        int left = tt_random_below(tt_generator(call), image->width - (int)width + 1);
        *box = (tt_rectangle){top, left, top + (int)height, left + (int)width};
        return true;
    }
    return false;
}

tt_effect *tt_add_noise(tt_call *call, tt_effect_kernel *kernel, float amount, float offset) {
    tt_effect *effect = tt_image_add_effect(call->sample, kernel);
    effect->amount = amount;
    effect->offset = offset;
    for (int i = 0; i < 2; i++)
        effect->keys[i] = tt_random_bits(tt_generator(call));
    return effect;
}

const float *tt_measure_ranges(tt_sample *sample) {
    int channels = sample->image.view.channels;
    float *ranges = tt_reserve(sample, TT_SLOT_TOTALS, 2 * channels * sizeof(float));
    for (int channel = 0; channel < channels; channel++) {
        ranges[channel] = INFINITY;
        ranges[channels + channel] = -INFINITY;
    }
    tt_image_measure(sample, sample->kernels->measure_ranges, ranges, 0);
    return ranges;
}
